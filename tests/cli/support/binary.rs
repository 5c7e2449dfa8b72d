//! Runs the binary once, and reads what it printed.

use std::io::Write;
use std::process::{Command, Output, Stdio};

use serde_json::Value;

pub const WEFT: &str = env!("CARGO_BIN_EXE_weft");

pub fn weft(args: &[&str], stdin: &[u8]) -> Output {
    weft_at(WEFT, args, stdin)
}

/// Asserts that it neither crashed nor refused its arguments.
pub fn weft_at(binary: &str, args: &[&str], stdin: &[u8]) -> Output {
    let output = output_of(Command::new(binary).args(args), stdin);
    assert!(
        matches!(output.status.code(), Some(0 | 1)),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    output
}

pub fn output_of(command: &mut Command, stdin: &[u8]) -> Output {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut pipe = child.stdin.take().unwrap();
    std::thread::scope(|scope| {
        // A command that refuses its arguments never reads its input.
        scope.spawn(move || pipe.write_all(stdin).ok());
        child.wait_with_output().unwrap()
    })
}

/// Stdout, or on failure stderr.
pub fn text(output: Output) -> Result<String, String> {
    if output.status.success() {
        Ok(String::from_utf8(output.stdout).unwrap())
    } else {
        Err(String::from_utf8(output.stderr).unwrap())
    }
}

/// The [`text`] of a command that needs no input.
pub fn weft_text(args: &[&str]) -> Result<String, String> {
    text(weft(args, b""))
}

/// A response, or its error as its code and message.
pub fn response(output: Output) -> Result<Value, String> {
    let response: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(output.status.success(), response.get("error").is_none());
    as_result(response)
}

pub fn as_result(response: Value) -> Result<Value, String> {
    let Some(error) = response.get("error") else {
        return Ok(response);
    };
    let code = error["code"].as_str().unwrap();
    let message = error["message"].as_str().unwrap();
    Err(format!("{code}: {message}"))
}
