//! Where a model's command reaches, and whose text it may bring back, as far as that can be seen from outside it.

use std::path::Path;
use std::{fs, io};

use guildhall_policy::Mode;

use super::Args;
use super::network::is_open;
use crate::call::Call;
use crate::files::{Files, MAX_FILE_BYTES};
use crate::net;
use crate::plan::Destination;
use crate::provenance::{Origins, Source, marks};
use crate::tool::Subject;

const MAX_NAMED_FILES: usize = 64;

pub fn output_from(host: &str) -> String {
    format!("the output of a command that reached {host}")
}

/// The addresses that are written in a command that has the whole network. The proxy takes any other only to listed hosts.
pub fn destinations(call: &Call) -> Vec<Destination> {
    let destination = |written: &String| {
        let subject = Subject::Host(net::host_of(&net::parse(written).ok()?));
        Some(Destination { written: written.clone(), subject, is_fetch: true })
    };
    Origins::of(call).links().filter(|_| is_open(call)).filter_map(|link| destination(&link.text)).collect()
}

pub fn source(call: &Call, args: &Args, workdir: &str) -> Source {
    let (files, folder) = (call.files(), Path::new(workdir));
    let words = args.command.split(|it: char| it.is_whitespace() || "'\"<>|;&()=".contains(it));
    let name = |word: &str| {
        let word = word.replacen("$HOME", "~", 1).replacen("$TMPDIR", "/tmp", 1);
        // What is not there yet will be written, and not read.
        let spelled = files.access.spelled_out(Path::new(&word)).filter(|path| path.is_relative() || path.is_file());
        files.name(spelled.unwrap_or_else(|| folder.join(word)).to_str()?, Mode::Read).ok()
    };
    let named = Source::files(words.filter(|word| word.contains(['.', '/'])).take(MAX_NAMED_FILES).filter_map(name));
    Source { outside: is_open(call).then(|| "the output of a command with the network".to_owned()), ..named.retold() }
}

/// Marks what a command has added to its copies of the notes, before they are taken back.
pub fn mark_notes(call: &Call, files: &Files, work: &Path, had_network: bool) -> io::Result<()> {
    if !marks::needs_mark(call, "") && !had_network {
        return Ok(());
    }
    for entry in fs::read_dir(work).into_iter().flatten() {
        let entry = entry?;
        let (name, found) = (entry.file_name().to_string_lossy().into_owned(), entry.metadata()?);
        // A prompt takes no note that is larger, or that is not UTF-8.
        if marks::is_note(&name)
            && found.is_file()
            && found.len() <= MAX_FILE_BYTES
            && let Ok(text) = String::from_utf8(fs::read(entry.path())?)
        {
            let marked = marks::in_note(call, &files.text(&name).unwrap_or_default(), &text);
            if marked != text {
                fs::write(entry.path(), marked)?;
            }
        }
    }
    Ok(())
}
