//! `edit`.

use guildhall_policy::Mode;
use schemars::JsonSchema;
use serde::Deserialize;
use unicode_normalization::UnicodeNormalization;

use crate::builtin::changes;
use crate::call::Call;
use crate::files::{Change, Files};
use crate::tool::{Output, Plan, Tool, ToolError};

pub struct Edit;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Args {
    path: String,
    /// Text that is in the file exactly once
    #[schemars(length(min = 1))]
    old_text: String,
    new_text: String,
}

impl Args {
    fn changes(&self, files: &Files) -> Result<Vec<Change>, ToolError> {
        let path = files.given(&self.path, Mode::Write)?;
        let edited = replace(&files.text(&path)?, &self.old_text, &self.new_text).map_err(|why| {
            ToolError::failed(format!("oldText {why} {path}; read it, and give text that is there once"))
        })?;
        Ok(vec![Change::new(files, &path, Some(edited))?])
    }
}

impl Tool for Edit {
    type Args = Args;
    const NAME: &str = "edit";
    const DESCRIPTION: &str = "Replace one passage of a file of your workspace.";
    const ALIASES: &[(&str, &str)] = &[("file_path", "path"), ("old_string", "oldText"), ("new_string", "newText")];

    async fn plan(call: &Call, args: &Args) -> Result<Plan, ToolError> {
        changes::plan(call, |files| args.changes(files)).await
    }

    async fn run(call: &Call, args: Args) -> Result<Output, ToolError> {
        changes::apply(call, |files| args.changes(files)).await
    }
}

/// A model can see neither line endings nor how Hangul is composed, so the file's own forms are matched and kept.
pub(super) fn replace(text: &str, old: &str, new: &str) -> Result<String, String> {
    let crlf = |part: &str| part.replace("\r\n", "\n").replace('\n', "\r\n");
    let new = if text.contains("\r\n") { crlf(new) } else { new.to_owned() };
    let forms = [old.to_owned(), old.nfc().collect(), old.nfd().collect()];
    let mut spellings = forms.iter().flat_map(|form| [crlf(form), form.clone()]);
    let (at, old) = spellings.find_map(|old| Some((text.find(&old)?, old))).ok_or("is not in")?;
    if text.rfind(&old) != Some(at) {
        return Err("is more than once in".to_owned());
    }
    Ok([&text[..at], &new, &text[at + old.len()..]].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_passage_that_is_there_once_is_replaced() {
        assert_eq!(replace("a b c", "b", "x").unwrap(), "a x c");
        assert_eq!(replace("a b c", "z", "x").unwrap_err(), "is not in");
        assert_eq!(replace("aaa", "aa", "x").unwrap_err(), "is more than once in");
    }

    #[test]
    fn a_file_is_edited_as_it_was_saved() {
        let saved = format!("\u{feff}제목\r\n{}\r\n끝\r\n", "배포".nfd());
        assert_eq!(replace(&saved, "배포\n", "one\ntwo\n").unwrap(), "\u{feff}제목\r\none\r\ntwo\r\n끝\r\n");
    }
}
