// A step of `nest build`. On Node 20, each object that `{ ...a, b }` makes gets a hidden class of its own if `a`
// lacks `b`. That takes twenty times as long, and slows down all code that then reads the object.
// V8 does this only if the literal begins with that spread, so this step writes `{ ...{}, ...a, b }`.
const ts = require('typescript');

exports.before = () => (context) => {
  const { factory } = context;
  const visit = (source) => {
    const node = ts.visitEachChild(source, visit, context);
    if (!ts.isObjectLiteralExpression(node)) return node;
    // The target of a destructuring looks the same, but its spread is always the last.
    if (node.properties.length < 2 || !ts.isSpreadAssignment(node.properties[0])) return node;
    const nothing = factory.createSpreadAssignment(factory.createObjectLiteralExpression());
    return factory.updateObjectLiteralExpression(node, [nothing, ...node.properties]);
  };
  return visit;
};
