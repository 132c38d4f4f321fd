export { TraceExport } from './trace-export';
