import { xoroshiro128plus } from 'pure-rand/generator/xoroshiro128plus';

/** All the chance of one run. It is also the `Ids` of everything in it. */
export class Chance {
  constructor(seed) {
    this.generator = xoroshiro128plus(seed);
    // Its first numbers are nearly the same for neighbouring seeds.
    this.generator.jump();
  }

  fraction() {
    return (this.generator.next() >>> 0) / 2 ** 32;
  }

  /** A whole number from `least` to `most`. */
  between(least, most) {
    return least + Math.floor(this.fraction() * (most - least + 1));
  }

  oneIn(count) {
    return this.between(1, count) === 1;
  }

  pick(choices) {
    return choices[this.between(0, choices.length - 1)];
  }

  secret(bytes) {
    const buffer = Buffer.alloc(bytes);
    for (let at = 0; at < bytes; at += 4) buffer.writeInt32BE(this.generator.next() | 0, at);
    return buffer.toString('hex');
  }

  uuid() {
    return this.secret(16).replace(/(.{8})(.{4}).(.{3}).(.{3})/, '$1-$2-4$3-a$4-');
  }
}
