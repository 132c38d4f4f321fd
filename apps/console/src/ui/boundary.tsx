import { Component } from 'react';
import type { ReactNode } from 'react';

interface Props {
  fallback: ReactNode;
  /** It tries again when this changes. */
  subject?: string;
  children: ReactNode;
}

/** Keeps one part that cannot be drawn from blanking the page. */
export class Boundary extends Component<Props> {
  override state = { failed: false };

  static getDerivedStateFromError() {
    return { failed: true };
  }

  override componentDidUpdate({ subject }: Props) {
    if (this.state.failed && subject !== this.props.subject) this.setState({ failed: false });
  }

  override render() {
    return this.state.failed ? this.props.fallback : this.props.children;
  }
}
