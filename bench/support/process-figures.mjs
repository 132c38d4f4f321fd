// What Linux's /proc says of a running process.
import { readFileSync } from 'node:fs';

const procNumber = ({ pid }, file, name) =>
  Number(new RegExp(`^${name}:\\s+(\\d+)`, 'm').exec(readFileSync(`/proc/${pid}/${file}`, 'utf8'))[1]);

export const peakMegabytes = (process) => Math.round((procNumber(process, 'status', 'VmHWM') * 1024) / 1e6);

export const writtenMegabytes = (process) => procNumber(process, 'io', 'wchar') / 1e6;

/** From files and sockets alike. */
export const readMegabytes = (process) => procNumber(process, 'io', 'rchar') / 1e6;
