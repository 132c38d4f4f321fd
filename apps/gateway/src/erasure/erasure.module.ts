import { Module } from '@nestjs/common';
import { Erasure } from './erasure';
import { ErasureController } from './erasure.controller';

@Module({ controllers: [ErasureController], providers: [Erasure] })
export class ErasureModule {}
