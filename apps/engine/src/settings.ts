import { HasNoProblem, ServiceSettings } from '@threadlog/service';
import { problemWithPath } from './load-agents';

export class EngineSettings extends ServiceSettings {
  override PORT = 3001;

  @HasNoProblem(
    ({ THREADLOG_CONFIG: file }: EngineSettings) => file && problemWithPath(file, 'THREADLOG_CONFIG'),
  )
  THREADLOG_CONFIG?: string;
}
