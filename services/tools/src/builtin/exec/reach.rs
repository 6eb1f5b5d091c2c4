//! Where a model's command reaches, and whose text it may bring back, as far as that can be seen from outside it.

use std::path::{Path, PathBuf};
use std::{fs, io};

use guildhall_policy::Mode;

use super::Args;
use crate::call::Call;
use crate::files::{Files, MAX_FILE_BYTES};
use crate::net;
use crate::plan::Destination;
use crate::provenance::{Origins, Source, marks};
use crate::tool::Subject;

const MAX_NAMED_FILES: usize = 64;

pub fn has_network(call: &Call) -> bool {
    let (own, team) = (&call.agent().tools.exec, &call.config().tools.exec);
    call.host().is_none() && own.network.or(team.network).unwrap_or(false)
}

/// The addresses that are written in it.
pub fn destinations(call: &Call) -> Vec<Destination> {
    let destination = |written: &String| {
        let subject = Subject::Host(net::host_of(&net::parse(written).ok()?));
        Some(Destination { written: written.clone(), subject, is_fetch: true })
    };
    Origins::of(call).links().filter(|_| has_network(call)).filter_map(|link| destination(&link.text)).collect()
}

pub fn source(call: &Call, args: &Args) -> Source {
    let files = call.files();
    let folder = PathBuf::from(files.workdir(args.workdir.as_deref()).unwrap_or_default());
    let words = args.command.split(|it: char| it.is_whitespace() || "'\"<>|;&()=".contains(it));
    let paths = words.filter(|word| word.contains(['.', '/'])).take(MAX_NAMED_FILES).map(|word| folder.join(word));
    let named = Source::files(paths.filter_map(|path| files.name(path.to_str()?, Mode::Read).ok()));
    Source {
        outside: has_network(call).then(|| "the output of a command with the network".to_owned()),
        ..named.retold()
    }
}

/// Marks what a command has added to its copies of the notes, before they are taken back.
pub fn mark_notes(call: &Call, files: &Files, work: &Path) -> io::Result<()> {
    if !marks::needs_mark(call, "") && !has_network(call) {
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
