import { Component } from 'react';
import type { ReactNode } from 'react';

/** Keeps one part that cannot be drawn from blanking the page. */
export class Boundary extends Component<{ fallback: ReactNode; children: ReactNode }> {
  override state = { failed: false };

  static getDerivedStateFromError() {
    return { failed: true };
  }

  override render() {
    return this.state.failed ? this.props.fallback : this.props.children;
  }
}
