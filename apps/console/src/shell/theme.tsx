import { Moon, Sun } from 'lucide-react';
import { useState } from 'react';
import { IconButton } from '../ui/button';
import { recall, remember } from './preferences';

/** With no choice stored, the style sheet follows the system. */
export function applyStoredTheme(): void {
  document.documentElement.dataset.theme = recall('theme') ?? 'system';
}

function isDark(): boolean {
  const { theme } = document.documentElement.dataset;
  return theme === 'system' ? matchMedia('(prefers-color-scheme: dark)').matches : theme === 'dark';
}

export function ThemeButton() {
  const [dark, setDark] = useState(isDark);
  const toggle = () => {
    const theme = isDark() ? 'light' : 'dark';
    document.documentElement.dataset.theme = theme;
    remember('theme', theme);
    setDark(theme === 'dark');
  };
  const label = `Use the ${dark ? 'light' : 'dark'} theme`;
  return <IconButton icon={dark ? Sun : Moon} label={label} onClick={toggle} />;
}
