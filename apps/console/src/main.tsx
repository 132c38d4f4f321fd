import '@fontsource-variable/inter';
import '@fontsource-variable/jetbrains-mono';
import './styles/base.css';
import './styles/parts.css';
import './styles/chat.css';
import './styles/asks.css';
import './styles/composer.css';
import './styles/reports.css';
import './styles/shell.css';
import './styles/touch.css';
import { StrictMode } from 'react';
import { createRoot } from 'react-dom/client';
import { watchHealth } from './health/health';
import { App } from './shell/app';
import { takeTokenFromAddress } from './shell/session';
import { applyStoredTheme } from './shell/theme';

applyStoredTheme();
void watchHealth();
createRoot(document.getElementById('root')!).render(
  <StrictMode>
    <App offeredToken={takeTokenFromAddress()} />
  </StrictMode>,
);
