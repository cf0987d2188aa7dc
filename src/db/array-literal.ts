const JSON_ESCAPE = /\\(?:u.{4}|.)/g
const asInArray = (escaped: string) => (escaped === '\\"' || escaped === '\\\\' ? escaped : JSON.parse(`"${escaped}"`))

/**
 * Texts, finite numbers, booleans and nulls as the text of one array. That is JSON but for its brackets and its escapes,
 * and made from JSON it leaves a fraction of the driver's garbage.
 */
export function arrayLiteral(values: readonly unknown[]): string {
  return `{${JSON.stringify(values).slice(1, -1).replace(JSON_ESCAPE, asInArray)}}`
}
