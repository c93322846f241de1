//! Writes the directives that go between a shader's `#version` and its code.

use super::tokens::{Token, tokens};
use rhi_shader::{Result, Stage, ensure};

/// A macro that the caller defines.
#[derive(Clone, Debug)]
pub(crate) struct Define {
    pub name: String,
    pub value: String,
}

impl Define {
    /// The `#define` line. Fails for a name or value that would change the meaning of that line, or go beyond it.
    fn directive(&self) -> Result<String> {
        let Self { name, value } = self;
        let first_token = tokens(name).next();
        let is_one_word = first_token.is_some_and(|token| token.is_word() && token.text == name);
        ensure!(
            is_one_word,
            InvalidInput,
            "`{name}` is not a valid macro name"
        );
        ensure!(
            !value.contains(['\n', '\r', '\0']),
            InvalidInput,
            "the value of the macro `{name}` is not one line"
        );
        Ok(format!("#define {name} {value}\n"))
    }
}

/// Turns on includes and adds the defines, after `#version`. A text without a version is given 450, or 460
/// for ray tracing.
pub(super) fn insert(text: &str, stage: Stage, defines: &[Define]) -> Result<String> {
    let mut header = String::new();
    let mut body = text;
    let mut line = 1;
    if let Some(version) = version_directive(text) {
        let lines_before = text[..version.start].matches('\n').count();
        // ESSL's version has to be on the first line. Any other stays on its own, for the sake of errors.
        let is_essl = version.text.trim_end().ends_with("es");
        if !is_essl {
            header += &"\n".repeat(lines_before);
        }
        // glslang makes no SPIR-V of ESSL 3.00, and 3.10 is a superset of it.
        header += &version.text.replace("300", "310");
        body = &text[version.end()..];
        line += lines_before;
    } else {
        header += if stage.is_ray_tracing() {
            "#version 460"
        } else {
            "#version 450"
        };
    }

    header += "\n#extension GL_GOOGLE_include_directive : enable\n";
    for define in defines {
        header += &define.directive()?;
    }
    // The last line is ended, as it has to be if it is a directive.
    Ok(format!("{header}#line {line}\n{body}\n"))
}

fn version_directive(text: &str) -> Option<Token<'_>> {
    let first = tokens(text).next()?;
    (first.is_directive() && first.text.contains("version")).then_some(first)
}
