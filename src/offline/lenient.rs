//! Reads an object whose values a tool or a person has given another type. The field's own type says what was meant:
//! a number or a flag may be quoted, a name may be bare digits, and Rancher writes `"null"` for whatever is empty.

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{IntoDeserializer, Visitor};
use serde::{Deserializer, forward_to_deserialize_any};
use serde_json::{Error, Value};

#[derive(Clone, Copy)]
pub struct Lenient<'a> {
    value: &'a Value,
    /// The field that it is the value of.
    key: &'a str,
}

impl<'a> Lenient<'a> {
    pub fn new(value: &'a Value) -> Self {
        Self { value, key: "" }
    }

    fn is_null(self) -> bool {
        self.value.is_null() || self.value == "null"
    }

    fn text(self) -> Option<&'a str> {
        self.value.as_str().map(str::trim)
    }
}

/// Tools that know only one type of number write 1 as 1.0.
fn whole_number(value: &Value) -> Option<i64> {
    if !value.is_f64() {
        return None;
    }
    let number = value.as_f64()?;
    (number.fract() == 0.0).then_some(number as i64)
}

impl<'a> IntoDeserializer<'a, Error> for Lenient<'a> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

macro_rules! integers {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
            match self.text().and_then(|text| text.parse().ok()) {
                Some(number) => visitor.visit_i64(number),
                None => self.deserialize_any(visitor),
            }
        }
    )*};
}

impl<'a> Deserializer<'a> for Lenient<'a> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.value {
            _ if self.is_null() => visitor.visit_unit(),
            Value::Array(items) => {
                visitor.visit_seq(SeqDeserializer::new(items.iter().map(Self::new)))
            }
            Value::Object(fields) => {
                let fields = fields
                    .iter()
                    .map(|(key, value)| (key.as_str(), Self { value, key }));
                visitor.visit_map(MapDeserializer::new(fields))
            }
            other => match whole_number(other) {
                Some(number) => visitor.visit_i64(number),
                None => other.deserialize_any(visitor),
            },
        }
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.is_null() {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        }
    }

    fn deserialize_string<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.value {
            Value::String(text) => visitor.visit_borrowed_str(text),
            Value::Null => visitor.visit_str(""),
            // A condition's status, from YAML that lost its quotes.
            Value::Bool(flag) if self.key == "status" => {
                visitor.visit_str(if *flag { "True" } else { "False" })
            }
            // No tool makes a number of a providerID, so that is damage.
            Value::Bool(_) | Value::Number(_) if self.key != "providerID" => {
                visitor.visit_string(self.value.to_string())
            }
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_str<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_string(visitor)
    }

    fn deserialize_bool<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        // Kubernetes reads YAML 1.1, which has all of these.
        match self.text().map(str::to_ascii_lowercase).as_deref() {
            Some("true" | "yes" | "y" | "on") => visitor.visit_bool(true),
            Some("false" | "no" | "n" | "off") => visitor.visit_bool(false),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'a>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.value.deserialize_enum(name, variants, visitor)
    }

    fn deserialize_ignored_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    integers!(deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64);

    forward_to_deserialize_any! {
        <W: Visitor<'a>>
        f32 f64 char bytes byte_buf unit unit_struct seq tuple tuple_struct map struct identifier
    }
}
