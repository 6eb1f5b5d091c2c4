//! Somebody who follows a page of the manual, block by block, with the real binary and the fakes.

use std::collections::{HashMap, VecDeque};
use std::fs;

use guildhall_tests::platforms::{FakeChat, Platform};
use guildhall_tests::{FakeModel, Reply, Value, eventually};
use regex::{Captures, Regex};

use super::cast::Cast;
use super::conversation::written;
use super::page::{Block, Page};
use super::shell::Shell;
use super::shown::{is_all_of, is_part_of};

/// The reader's name on the platform.
pub const OWNER: &str = "sam";

pub struct Reader {
    pub shell: Shell,
    pub chat: FakeChat,
    pub model: FakeModel,
    pub cast: Cast,
    /// In the order in which the page asks for their tokens.
    pub(super) bots: &'static [&'static str],
    pub(super) tokens_given: usize,
    /// In each place, the first post that a later line may be found in.
    pub(super) read_posts: HashMap<String, usize>,
    blocks: VecDeque<Block>,
    placeholders: HashMap<String, String>,
}

impl Reader {
    pub async fn of(page: &str, platform: Platform, bots: &'static [&'static str]) -> Self {
        let (model, cast) = (FakeModel::start(), Cast::default());
        cast.direct(&model, |_| Reply::text("ok"));
        Self {
            shell: Shell::new(),
            chat: FakeChat::start(platform, bots).await,
            model,
            cast,
            bots,
            tokens_given: 0,
            read_posts: HashMap::new(),
            blocks: Page::open(page).blocks.into(),
            placeholders: HashMap::new(),
        }
    }

    /// Goes on with these blocks in place of the rest of the page.
    pub fn turn_to(&mut self, blocks: impl IntoIterator<Item = Block>) {
        self.blocks = blocks.into_iter().collect();
    }

    /// Gives the value of a word in capitals that the page tells its reader to replace.
    pub fn set(&mut self, placeholder: &str, value: &str) {
        self.placeholders.insert(placeholder.to_owned(), value.to_owned());
    }

    fn filled(&self, text: &str) -> String {
        let value = |word: &Captures| self.placeholders.get(&word[0]).cloned().unwrap_or_else(|| word[0].to_owned());
        Regex::new(r"\b[A-Z][A-Z_]+\b").unwrap().replace_all(text, value).into_owned()
    }

    /// Does all that the page says, to the end of the step with this number.
    pub async fn through(&mut self, step: usize) {
        while let Some(present) = self.blocks.front().map(|block| block.step).filter(|present| *present <= step) {
            let count = self.blocks.iter().take_while(|block| block.step == present).count();
            let blocks: Vec<Block> = self.blocks.drain(..count).collect();
            println!("--- step {present}");
            blocks.iter().filter(|block| block.kind == "chat").for_each(|block| self.rehearse(&block.text));
            for block in blocks {
                self.follow(&block).await;
            }
            eventually("every agent to be asked for its lines", async || self.cast.unheard().is_empty()).await;
        }
    }

    pub async fn finish(&mut self) {
        self.through(usize::MAX).await;
        self.shell.interrupt().await;
        assert_eq!(self.model.violations(), [""; 0], "a provider would have refused these requests");
    }

    async fn follow(&mut self, block: &Block) {
        let text = self.filled(&block.text);
        match block.kind.as_str() {
            "sh" if text.contains("guildhall setup") || text.contains("guildhall channels add") => {
                for command in text.lines() {
                    self.answer(command).await;
                }
            }
            "sh" => drop(self.shell.run(&text).await.ok()),
            "screen" => {
                let screen = self.shell.terminal.as_ref().unwrap().screen();
                assert!(is_part_of(&text, &screen), "set-up does not show:\n{text}");
            }
            "console" => self.look(&text).await,
            "diff" => self.edit(&block.subject, &text),
            "chat" => self.converse(&block.subject, &text).await,
            _ => panic!("no reader knows what to do with {block:?}"),
        }
    }

    /// Each command must print what stands under it. It is repeated until then, since the work may still be under way.
    async fn look(&self, block: &str) {
        for part in format!("\n{block}").split("\n$ ").skip(1) {
            let (command, shown) = part.split_once('\n').unwrap_or((part, ""));
            eventually(&format!("`{command}` to print:\n{shown}"), async || {
                let output = self.shell.run(command).await;
                // Exit 1 is a finding, which the page may well show.
                assert!(output.code <= 1, "`{command}` could not run: {}", output.stderr);
                is_all_of(shown, &output.stdout)
            })
            .await;
        }
    }

    /// Replaces a file's `-` lines with the `+` lines, as the reader would in an editor.
    fn edit(&self, file: &str, diff: &str) {
        let side = |other: char| -> String {
            diff.lines().filter(|line| !line.starts_with(other)).map(|line| format!("{}\n", &line[1..])).collect()
        };
        let path = self.shell.path(file.trim_start_matches("~/"));
        let (text, before) = (fs::read_to_string(&path).unwrap(), side('+'));
        assert!(text.contains(&before), "{file} does not hold:\n{before}");
        fs::write(path, text.replacen(&before, &side('-'), 1)).unwrap();
    }

    /// What a command of the test's own reports with `--json`.
    pub async fn json(&self, arguments: &str) -> Value {
        self.shell.run(&format!("guildhall {arguments} --json")).await.ok().json()
    }

    /// Lets the services reach the test's web server, which is on a private address.
    pub async fn allow_loopback(&self) {
        let patch = r#"{tools: {web: {fetch: {allowHosts: ["127.0.0.1"]}}}}"#;
        self.shell.run(&format!("guildhall config patch --yes '{patch}'")).await.ok();
    }
}

impl Drop for Reader {
    /// The whole conversation is what a page is brought up to date from.
    fn drop(&mut self) {
        for post in self.chat.posts() {
            println!("--- {} posted in {}:\n{}", post.bot, post.room, written(&post));
        }
    }
}
