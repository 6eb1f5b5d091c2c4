//! The prompt at a terminal: line editing, history, and what arrives while the person types.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use guildhall_config::Home;
use guildhall_proto::gateway::File;
use guildhall_proto::gateway::chat_entry::Content;
use rustyline::error::ReadlineError;
use rustyline::{Config, DefaultEditor, ExternalPrinter};

use super::talk::{Printed, Talk, faint, note};
use super::{files, later};
use crate::{Exit, Failure, Outcome, output};

const PROMPT: &str = "> ";
const HISTORY_FILE: &str = "chat-history";
const HISTORY_ENTRIES: usize = 1000;
/// How many of a conversation's last entries are shown when it is opened.
const RECAP: usize = 4;
const RETRY: Duration = Duration::from_secs(2);

type Line = Result<String, ReadlineError>;

pub async fn run(mut talk: Talk, mut attached: Vec<File>, home: &Home) -> Outcome {
    let config =
        Config::builder().max_history_size(HISTORY_ENTRIES).map_err(Failure::cannot)?.history_ignore_space(true);
    let mut editor = DefaultEditor::with_config(config.build()).map_err(Failure::cannot)?;
    let mut history = History::open(&mut editor, home);
    // A terminal that can't edit a line has no such printer.
    let mut printer = editor.create_external_printer().ok();
    let mut print = |printed: Vec<Printed>| {
        let text: String = printed.into_iter().map(Printed::into_lines).collect();
        if !text.is_empty() && printer.as_mut().is_none_or(|printer| printer.print(format!("{text}\n")).is_err()) {
            output::raw(text.as_bytes());
        }
    };
    print(opening(&mut talk).await?);
    let mut was_cleared = false;
    loop {
        let line;
        (editor, line) = read_line(editor, &mut talk, &mut print).await?;
        let text = match line {
            Ok(text) => text,
            Err(ReadlineError::Interrupted) if !std::mem::replace(&mut was_cleared, true) => {
                print(vec![faint("Press Ctrl-C again, or Ctrl-D, to leave.")]);
                continue;
            }
            Err(ReadlineError::Interrupted | ReadlineError::Eof) => return Ok(Exit::Fine),
            Err(error) => return Err(Failure::cannot(format!("can't read from the terminal: {error}"))),
        };
        was_cleared = false;
        history.add(&mut editor, &text);
        let done = match text.trim().split_once(' ').unwrap_or((text.trim(), "")) {
            ("", _) => continue,
            ("/exit" | "/quit", "") => return Ok(Exit::Fine),
            ("/attach", "") => Err(Failure::refused("name the file, as in /attach notes.pdf")),
            ("/attach", path) => files::attachment(&typed_path(path)).map(|file| {
                output::note(format!("{} goes with your next message.", file.name));
                attached.push(file);
            }),
            _ => talk.say(text, std::mem::take(&mut attached)).await.map(drop),
        };
        // What was typed is in the history, so a failure costs one press of the up arrow.
        if let Err(failure) = done {
            output::note(format!("guildhall: {failure}"));
        }
        output::line("");
    }
}

/// A line of help, the conversation's end, and whatever still waits for a decision.
async fn opening(talk: &mut Talk) -> Result<Vec<Printed>, Failure> {
    let page = talk.read(String::new()).await?;
    let mut entries = talk.news(page.entries);
    let mut latest = entries.split_off(entries.len().saturating_sub(RECAP));
    entries.retain(|entry| later::waiting_approval(entry).is_some());
    for entry in &mut latest {
        // A file may have been saved already, and would be saved again at every opening.
        if let Some(Content::Reply(reply)) = &mut entry.content {
            let names: String = reply.files.drain(..).map(|file| format!("\n\n📎 {}", file.name)).collect();
            reply.text += &names;
        }
    }
    entries.extend(latest);
    let help = format!(
        "Talking to {}. /help lists the commands, /attach FILE adds a file, and Ctrl-D leaves.",
        talk.agent_name
    );
    Ok([faint(&help)].into_iter().chain(talk.present(entries, page.may_decide).await.1).collect())
}

/// Waits for a line, and meanwhile prints what arrives above it.
async fn read_line(
    mut editor: DefaultEditor,
    talk: &mut Talk,
    print: &mut impl FnMut(Vec<Printed>),
) -> Result<(DefaultEditor, Line), Failure> {
    let mut typing = tokio::task::spawn_blocking(move || {
        let line = editor.readline(PROMPT);
        (editor, line)
    });
    let (mut version, mut is_cut_off) = (String::new(), false);
    loop {
        let reading = talk.read(version.clone());
        let news = async {
            tokio::time::sleep(if is_cut_off { RETRY } else { Duration::ZERO }).await;
            reading.await
        };
        let page = tokio::select! {
            biased;
            typed = &mut typing => return typed.map_err(Failure::cannot),
            // It must not be left to stop the next turn.
            () = talk.interrupts.next() => continue,
            page = news => page,
        };
        match page {
            Ok(page) => {
                (version, is_cut_off) = (page.version, false);
                let news = talk.news(page.entries);
                print(talk.present(news, page.may_decide).await.1);
            }
            Err(status) if !std::mem::replace(&mut is_cut_off, true) => {
                print(vec![note(&format!("guildhall: {}. Trying again.", status.message().trim_end_matches('.')))]);
            }
            Err(_) => {}
        }
    }
}

/// No shell has read it, and a terminal quotes or escapes the path of a file that is dropped on it.
fn typed_path(typed: &str) -> PathBuf {
    let path = typed.trim().trim_matches(['\'', '"']).replace("\\ ", " ");
    match path.strip_prefix("~/").zip(std::env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => path.into(),
    }
}

/// The lines that were typed, in a file that only its owner can read. Unset once that can't be written.
struct History(Option<PathBuf>);

impl History {
    fn open(editor: &mut DefaultEditor, home: &Home) -> Self {
        let path = home.data().join(HISTORY_FILE);
        // There is none before the first line.
        editor.load_history(&path).ok();
        Self(Some(path))
    }

    fn add(&mut self, editor: &mut DefaultEditor, line: &str) {
        let is_new = editor.add_history_entry(line).unwrap_or(false);
        let Some(path) = self.0.as_ref().filter(|_| is_new) else { return };
        let folder = DirBuilder::new().recursive(true).mode(0o700).create(path.parent().unwrap_or(Path::new(".")));
        if let Err(error) = folder.map_err(ReadlineError::from).and_then(|()| editor.append_history(path)) {
            output::note(format!(
                "guildhall: what you type is not kept, since {} can't be written: {error}",
                path.display()
            ));
            self.0 = None;
        }
    }
}
