//! What a plain scalar means.

use serde_json::{Number, Value};

/// What an unquoted value means. `007` and `1.10` stay text, since they are more often a name or a version.
pub fn resolve(text: &str) -> Value {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" => Value::Bool(true),
        "false" | "False" | "FALSE" => Value::Bool(false),
        _ => number(text).map_or_else(|| Value::from(text), Value::Number),
    }
}

fn number(text: &str) -> Option<Number> {
    let may_be_one = text
        .bytes()
        .all(|byte| byte.is_ascii_digit() || b"-.".contains(&byte));
    let number: Number = may_be_one.then(|| text.parse().ok())??;
    (number.to_string() == text).then_some(number)
}
