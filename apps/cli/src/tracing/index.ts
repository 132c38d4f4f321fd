export { OtlpSettings } from './settings';
export { TraceExport } from './trace-export';
