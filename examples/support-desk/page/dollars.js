export const dollars = (usd) => usd.toLocaleString('en-US', { style: 'currency', currency: 'USD' });
