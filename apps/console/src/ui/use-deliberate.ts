import { useLayoutEffect, useRef } from 'react';
import type { MouseEvent } from 'react';

/** Time enough to see that something else is under the pointer. */
const NOTICE_MS = 1000;

const pointer = { x: 0, y: 0, movedAt: 0 };

function notePointer({ clientX: x, clientY: y }: PointerEvent): void {
  if (x !== pointer.x || y !== pointer.y) Object.assign(pointer, { x, y, movedAt: performance.now() });
}
addEventListener('pointermove', notePointer, { capture: true, passive: true });
addEventListener('pointerdown', notePointer, { capture: true, passive: true });

/**
 * Guards a click that cannot be taken back. It does not count if it is the second of a double click, or if `target`,
 * the thing that it acts on, has only just come under a pointer that was resting there.
 */
export function useDeliberate(target: string | undefined) {
  const arrivedAt = useRef(0);
  const wasIdle = useRef(false);
  useLayoutEffect(() => {
    // A click can be meant for an earlier target only for a moment after that has gone.
    if (!wasIdle.current) arrivedAt.current = performance.now();
    wasIdle.current = target === undefined;
  }, [target]);
  return (act: () => void) =>
    ({ detail: clicks }: MouseEvent) => {
      const isByKeyboard = clicks === 0;
      const isUnnoticed =
        pointer.movedAt < arrivedAt.current && performance.now() - arrivedAt.current < NOTICE_MS;
      if (isByKeyboard || (clicks === 1 && !isUnnoticed)) act();
    };
}
