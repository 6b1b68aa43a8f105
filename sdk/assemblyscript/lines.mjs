// A compiler transform that makes each of the author's statements note its file
// and line. A module has no stack trace, so an abort inside the standard library
// or the SDK could otherwise name only their lines.

import { Node, NodeKind, Range, Token } from "assemblyscript";

export default class Lines {
  afterParse(parser) {
    const seen = new Set();
    for (const source of parser.sources) {
      if (!source.isLibrary && !source.normalizedPath.startsWith("sluice-sdk/")) markBlocks(source, seen);
    }
  }
}

function markBlocks(node, seen) {
  if (node === null || typeof node !== "object" || node instanceof Range || seen.has(node)) return;
  seen.add(node);
  for (const child of Object.values(node)) markBlocks(child, seen);
  if (node.kind === NodeKind.Block || node.kind === NodeKind.SwitchCase) {
    node.statements = node.statements.flatMap((statement) => [mark(statement.range), statement]);
  }
}

function mark(range) {
  const place = `${range.source.normalizedPath}:${range.source.lineAt(range.start)}`;
  const variable = Node.createIdentifierExpression("__sluiceLine", range);
  const value = Node.createStringLiteralExpression(place, range);
  return Node.createExpressionStatement(Node.createBinaryExpression(Token.Equals, variable, value, range));
}
