//! For `#[serde(with)]`, on bytes that would be long as a list of numbers.

use serde::{Deserialize, Deserializer, Serializer};
use weft_stats::syntax::{from_base64, to_base64};

pub fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&to_base64(bytes))
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    from_base64(&String::deserialize(deserializer)?)
        .ok_or_else(|| serde::de::Error::custom("not base64url"))
}
