import { Module } from '@nestjs/common';
import { Recorder } from './recorder';
import { RecorderController } from './recorder.controller';

@Module({ controllers: [RecorderController], providers: [Recorder] })
export class RecorderModule {}
