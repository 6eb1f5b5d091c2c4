//! The commands in shell text. It reads what scripts commonly hold, in one pass, and expands nothing.

use std::collections::BTreeSet;

/// What may stand before a command's name.
const LEADS: &str = "if then elif else do while until ! { } time exec env nohup sudo";
/// These are followed by names of variables.
const DECLARERS: &str = "export local readonly declare typeset";
/// The shell's own words, what every system has, and what only a person's desktop has.
const NEVER_NEEDED: &str = "alias awk base64 basename bash break builtin case cat cd chmod chown cmp comm command continue \
    cp cut date df diff dirname done du echo esac eval exit expr false fi find for function getopts grep gzip head \
    hostname id kill let ln ls mapfile md5sum mkdir mktemp mv od open paste pbcopy pbpaste popd print printenv printf pushd \
    pwd read readarray readlink realpath return rm rmdir sed select seq set sh sha256sum shift shopt sleep sort source \
    stat tail tar tee test timeout touch tr trap true type ulimit umask uname uniq unset wait wc which whoami xargs \
    xdg-open yes";
const MAX_NESTING: usize = 32;

/// The commands of all of a skill's shell text, since one script may define what another calls.
#[derive(Default)]
pub struct Reading {
    commands: Vec<Vec<String>>,
    /// Functions, and programs that are used only where they are found.
    optional: BTreeSet<String>,
    values: Vec<String>,
    /// Variables that are given what a command prints, or another variable's value.
    computed: BTreeSet<String>,
}

impl Reading {
    /// Keeps the commands whose program `is_wanted`.
    pub fn add(&mut self, text: &str, is_wanted: impl Fn(&str) -> bool) {
        for words in split(text) {
            let is_condition = matches!(words[0].as_str(), "if" | "elif") && words.get(1).is_some_and(|it| it != "!");
            let words: Vec<String> =
                words.into_iter().skip_while(|it| self.note_assignment(it) || has(LEADS, it)).collect();
            match &words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
                ["function", name, ..] => self.optional.extend([(*name).to_owned()]),
                ["command", "-v", name, ..] | ["which", name, ..] if is_condition => {
                    self.optional.insert((*name).to_owned());
                }
                [declarer, ..] if has(DECLARERS, declarer) => words.iter().for_each(|it| _ = self.note_assignment(it)),
                [program, ..] if is_wanted(program) => self.commands.push(words),
                _ => {}
            }
        }
    }

    /// Whether the word is an assignment.
    fn note_assignment(&mut self, word: &str) -> bool {
        let is_name = |name: &str| !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
        let Some((name, value)) = word.split_once('=').filter(|(name, _)| is_name(name)) else { return false };
        if value.starts_with('$') && !value.contains(name) {
            self.computed.insert(name.to_owned());
        }
        self.values.push(value.to_owned());
        true
    }

    pub fn commands(&self) -> &[Vec<String>] {
        &self.commands
    }

    pub fn assigned_addresses(&self) -> impl Iterator<Item = &str> {
        self.values.iter().map(String::as_str)
    }

    pub fn computes(&self, variable: &str) -> bool {
        self.computed.contains(variable)
    }

    /// Whether this first word of a command is a program that has to be installed. One with `_` is mostly a function.
    pub fn needs(&self, word: &str) -> bool {
        let is_name = word.starts_with(|it: char| it.is_ascii_lowercase())
            && word.chars().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit() || it == '-');
        is_name && !has(NEVER_NEEDED, word) && !self.optional.contains(word)
    }
}

fn has(words: &str, word: &str) -> bool {
    words.split(' ').any(|it| it == word)
}

/// The command that is being read. `$(` and `(` begin another inside it.
#[derive(Default)]
struct Open {
    words: Vec<String>,
    word: String,
    is_quoted: bool,
}

#[derive(Default)]
struct Splitter<'a> {
    rest: &'a str,
    open: Open,
    outer: Vec<Open>,
    /// The word that ends the here-document which begins at the next line.
    document_end: Option<&'a str>,
    done: Vec<Vec<String>>,
}

/// Each simple command as its words, without their quotes. None is empty.
fn split(text: &str) -> Vec<Vec<String>> {
    let mut splitter = Splitter { rest: text, ..Splitter::default() };
    while let Some(next) = splitter.take() {
        splitter.step(next);
    }
    splitter.end_command();
    splitter.done
}

impl<'a> Splitter<'a> {
    fn step(&mut self, next: char) {
        match next {
            '\\' => {
                let escaped = self.take().filter(|it| *it != '\n');
                self.open.word.extend(escaped);
            }
            '"' => self.open.is_quoted ^= true,
            '$' if self.skip("((") => _ = self.until("))"),
            '$' if self.skip("(") => {
                self.open.word.push('$');
                self.enter();
            }
            '$' if self.skip("{") => {
                let inside = self.until("}");
                self.open.word.extend(["${", inside, "}"]);
            }
            _ if self.open.is_quoted => self.open.word.push(next),
            '\'' => {
                let inside = self.until("'");
                self.open.word += inside;
            }
            '#' if self.open.word.is_empty() => {
                self.rest = &self.rest[self.rest.find('\n').unwrap_or(self.rest.len())..]
            }
            ' ' | '\t' | '\r' => self.end_word(),
            '\n' => {
                self.end_command();
                self.skip_document();
            }
            '<' if self.skip("<<") => self.end_word(),
            '<' if self.skip("<") => {
                self.rest = self.rest.trim_start_matches(['-', ' ', '"', '\'', '\\']);
                let length = self.rest.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(self.rest.len());
                self.document_end = Some(&self.rest[..length]);
                self.rest = self.rest[length..].trim_start_matches(['"', '\'']);
            }
            // Instructions write `<a|b>` and `[a|b]` for a choice.
            '|' if self.open.word.starts_with(['<', '[']) => self.open.word.push(next),
            '&' if self.open.word.ends_with(['>', '<']) || self.rest.starts_with('>') => self.open.word.push(next),
            ';' if self.skip(";") => self.skip_pattern(),
            ';' | '|' | '&' => self.end_command(),
            '(' if self.skip("(") => _ = self.until("))"),
            '(' if self.skip(")") => {
                self.end_word();
                self.open.words.insert(0, "function".to_owned());
                self.end_command();
            }
            // A list of values, or a remark after a command.
            '(' if self.open.word.ends_with('=') || (self.open.word.is_empty() && self.open.words.len() > 1) => {
                self.until(")");
            }
            '(' => self.enter(),
            ')' => {
                self.end_command();
                self.open = self.outer.pop().unwrap_or_default();
            }
            _ => self.open.word.push(next),
        }
    }

    fn take(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn skip(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    /// Takes all up to `end`, and that too.
    fn until(&mut self, end: &str) -> &'a str {
        let (taken, rest) = self.rest.split_once(end).unwrap_or((self.rest, ""));
        self.rest = rest;
        taken
    }

    fn enter(&mut self) {
        if self.outer.len() < MAX_NESTING {
            self.outer.push(std::mem::take(&mut self.open));
        }
    }

    fn end_word(&mut self) {
        let word = std::mem::take(&mut self.open.word);
        if word == "[[" {
            self.until(" ]]");
        } else if word == "in" && self.open.words.iter().rev().nth(1).is_some_and(|it| it == "case") {
            self.skip_pattern();
        } else if !word.is_empty() {
            self.open.words.push(word);
        }
    }

    fn end_command(&mut self) {
        self.end_word();
        let words = std::mem::take(&mut self.open.words);
        self.done.extend((!words.is_empty()).then_some(words));
    }

    /// The pattern before a branch of `case` is no command.
    fn skip_pattern(&mut self) {
        self.open.words.extend(Some(std::mem::take(&mut self.open.word)).filter(|word| !word.is_empty()));
        self.end_command();
        self.rest = self.rest.trim_start();
        while self.rest.starts_with('#') {
            self.until("\n");
            self.rest = self.rest.trim_start();
        }
        if !self.rest.starts_with("esac") {
            self.until(")");
        }
    }

    fn skip_document(&mut self) {
        if let Some(end) = self.document_end.take() {
            while !self.rest.is_empty() && self.until("\n").trim() != end {}
        }
    }
}
