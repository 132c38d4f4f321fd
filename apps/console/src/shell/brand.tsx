import logo from '../logo.svg';

export const Brand = () => (
  <span className="brand">
    <img src={logo} alt="" /> Threadlog
  </span>
);
