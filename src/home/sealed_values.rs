//! The SQL functions `seal` and `unseal`, through which every secret goes into the database and comes out of it. In a home
//! that is not sealed they change nothing.

use rusqlite::Connection;
use rusqlite::functions::{Context, FunctionFlags, SqlFnOutput};
use rusqlite::types::{Value, ValueRef};

use crate::error::Result;
use crate::system::seal::Seal;

/// Each table's columns that are written through `seal`.
pub const COLUMNS: [(&str, &[&str]); 11] = [
    ("identity", &["seed"]),
    ("former_seeds", &["seed"]),
    (
        "snapshot",
        &["secret", "patients", "digest", "part_digests"],
    ),
    ("snapshot_parts", &["data"]),
    ("link", &["slots", "checksum"]),
    ("kept", &["digest", "checksum"]),
    ("kept_pieces", &["data"]),
    ("residuals", &["data"]),
    ("answered_rounds", &["secret"]),
    ("witnessed", &["outset"]),
    ("witnessed_pieces", &["answers"]),
];

/// The last byte of a plaintext gives its type.
const BLOB: u8 = 0;
const INTEGER: u8 = 1;

pub fn define_seal(connection: &Connection, seal: &Seal) -> Result<()> {
    define(connection, "seal", seal, |seal, value| {
        let plain = match value {
            ValueRef::Integer(number) => [&number.to_le_bytes()[..], &[INTEGER]].concat(),
            other => [other.as_blob()?, &[BLOB]].concat(),
        };
        let closed = seal.close(&plain);
        let closed = closed.map_err(|cause| rusqlite::Error::UserFunctionError(cause.into()))?;
        Ok(Value::Blob(closed.into_owned()))
    })
}

/// A damaged value comes out empty, and its reader's own checks then find it so.
pub fn define_unseal(connection: &Connection, seal: &Seal) -> Result<()> {
    define(connection, "unseal", seal, |seal, value| {
        Ok(open(seal, value).unwrap_or(Value::Blob(Vec::new())))
    })
}

fn open(seal: &Seal, value: ValueRef) -> Option<Value> {
    let mut plain = seal.open(value.as_blob().ok()?.into())?;
    Some(match plain.pop()? {
        INTEGER => Value::Integer(i64::from_le_bytes(plain.try_into().ok()?)),
        _ => Value::Blob(plain),
    })
}

fn define(
    connection: &Connection,
    name: &str,
    seal: &Seal,
    convert: fn(&Seal, ValueRef) -> rusqlite::Result<Value>,
) -> Result<()> {
    if !seal.has_key() {
        return register(connection, name, |context| Ok(context.get_arg(0)));
    }
    let seal = seal.of("database");
    register(connection, name, move |context| {
        convert(&seal, context.get_raw(0))
    })
}

/// No trigger or view may call it, since a backup may bring its own.
fn register<T: SqlFnOutput>(
    connection: &Connection,
    name: &str,
    function: impl Fn(&mut Context) -> rusqlite::Result<T> + Send + 'static,
) -> Result<()> {
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DIRECTONLY;
    Ok(connection.create_scalar_function(name, 1, flags, function)?)
}
