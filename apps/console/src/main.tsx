import '@fontsource-variable/inter';
import '@fontsource-variable/jetbrains-mono';
import './styles/base.css';
import './styles/parts.css';
import './styles/chat.css';
import './styles/reports.css';
import './styles/shell.css';
import { StrictMode } from 'react';
import { createRoot } from 'react-dom/client';
import { App } from './shell/app';
import { takeTokenFromAddress } from './shell/session';
import { applyStoredTheme } from './shell/theme';

applyStoredTheme();
createRoot(document.getElementById('root')!).render(
  <StrictMode>
    <App offeredToken={takeTokenFromAddress()} />
  </StrictMode>,
);
