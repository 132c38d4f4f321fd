import type { Type } from '@nestjs/common';
import { ApiProperty } from '@nestjs/swagger';
import { getMetadataStorage } from 'class-validator';

type Check = ReturnType<ReturnType<typeof getMetadataStorage>['getTargetValidationMetadatas']>[number];

const SCHEMA_OF_CHECK: Record<string, (constraint: unknown) => object> = {
  isString: () => ({ type: 'string' }),
  isBoolean: () => ({ type: 'boolean' }),
  isInt: () => ({ type: 'integer' }),
  isNumber: () => ({ type: 'number' }),
  isObject: () => ({ type: 'object', additionalProperties: true }),
  isArray: () => ({ type: 'array', items: {} }),
  isIn: (values) => ({ enum: values }),
  min: (minimum) => ({ minimum }),
  max: (maximum) => ({ maximum }),
  maxLength: (maxLength) => ({ maxLength }),
  arrayMinSize: (minItems) => ({ minItems }),
  arrayMaxSize: (maxItems) => ({ maxItems }),
};

function schemaOf(checks: Check[]): object {
  const constraint = (check: Check) => (check.constraints as unknown[] | undefined)?.[0];
  const standard = checks.map((check) => SCHEMA_OF_CHECK[check.name ?? '']?.(constraint(check)));
  // `Satisfies` names a check by its requirement in words, and carries its schema as the constraint.
  const own = checks.filter((check) => check.name?.includes(' ')).map(constraint);
  return Object.assign({}, ...standard, ...own) as object;
}

/** Describes the DTOs of a controller's routes to Swagger, from the checks that validate them. */
export function describeRequests(controller: Type): void {
  const prototype = controller.prototype as object;
  const parameters = Object.getOwnPropertyNames(prototype).flatMap(
    (method) => (Reflect.getMetadata('design:paramtypes', prototype, method) ?? []) as (Type | undefined)[],
  );
  for (const dto of new Set(parameters)) if (dto) describeDto(dto);
}

function describeDto(dto: Type): void {
  const all = getMetadataStorage().getTargetValidationMetadatas(dto, '', true, false);
  for (const field of new Set(all.map((check) => check.propertyName))) {
    const checks = all.filter((check) => check.propertyName === field);
    const ofItems = checks.filter((check) => check.each);
    const options = {
      ...schemaOf(checks.filter((check) => !check.each)),
      ...(ofItems.length > 0 && { items: schemaOf(ofItems) }),
      required: !checks.some((check) => check.type === 'conditionalValidation'),
    };
    ApiProperty(options)(dto.prototype as object, field);
  }
}
