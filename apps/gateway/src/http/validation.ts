import { BadRequestException, HttpException, HttpStatus, Injectable } from '@nestjs/common';
import type { ArgumentMetadata, PipeTransform } from '@nestjs/common';
import { getMetadataStorage, validateSync } from 'class-validator';
import { isUuid } from '@threadlog/events';

/** As in v1: a missing or mistyped field of a body is 422, and a value of the right type that is wrong is 400. */
const TYPE_CHECKS = ['isString', 'isBoolean', 'isArray', 'isObject', 'isInt', 'isNumber', 'isDefined'];

/**
 * Checks bodies and queries against their DTO classes. It copies just the declared fields, and not deeply,
 * so that a user's JSON inside them stays as it was sent. A null counts as absent.
 */
@Injectable()
export class DtoPipe implements PipeTransform {
  private readonly fields = new Map<object, string[]>();

  transform(value: unknown, { type, metatype }: ArgumentMetadata): unknown {
    if (!metatype || (type !== 'body' && type !== 'query')) return value;
    const fields = this.fieldsOf(metatype);
    if (fields.length === 0) return value;
    if (value === undefined)
      throw new BadRequestException(`The body is empty. Send a JSON object with ${fields[0]}.`);
    if (typeof value !== 'object' || value === null || Array.isArray(value)) {
      throw new HttpException(
        `The body must be a JSON object with ${fields[0]}.`,
        HttpStatus.UNPROCESSABLE_ENTITY,
      );
    }

    const dto = new metatype() as Record<string, unknown>;
    for (const field of fields) dto[field] = (value as Record<string, unknown>)[field] ?? undefined;
    const broken = validateSync(dto).flatMap((error) => Object.entries(error.constraints ?? {}));
    if (broken.length === 0) return dto;
    const mistyped = type === 'body' ? broken.filter(([check]) => TYPE_CHECKS.includes(check)) : [];
    const messages = (mistyped.length > 0 ? mistyped : broken).map(([, message]) => message);
    throw new HttpException(
      messages.join('; '),
      mistyped.length > 0 ? HttpStatus.UNPROCESSABLE_ENTITY : HttpStatus.BAD_REQUEST,
    );
  }

  private fieldsOf(dto: NonNullable<ArgumentMetadata['metatype']>): string[] {
    let fields = this.fields.get(dto);
    if (!fields) {
      const checks = getMetadataStorage().getTargetValidationMetadatas(dto, '', true, false);
      const optional = new Set(
        checks.flatMap((check) => (check.type === 'conditionalValidation' ? check.propertyName : [])),
      );
      // A required field comes first, since that is the one that an error names.
      fields = [...new Set(checks.map((check) => check.propertyName))].sort(
        (a, b) => Number(optional.has(a)) - Number(optional.has(b)),
      );
      this.fields.set(dto, fields);
    }
    return fields;
  }
}

/** For an id in a path. */
export class UuidPipe implements PipeTransform<string, string> {
  transform(value: string, { data }: ArgumentMetadata): string {
    const id = value.toLowerCase();
    if (isUuid(id)) return id;
    throw new BadRequestException(`${data} must be a UUID`);
  }
}
