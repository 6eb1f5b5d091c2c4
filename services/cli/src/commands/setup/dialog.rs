//! Asking the person at the terminal. The questions are plain lines, so they work in any terminal and over SSH.

use std::fmt::Display;
use std::io::{self, IsTerminal, stdin, stdout};
use std::time::Duration;

use console::Term;
use guildhall_setup::{Setup, Step};
use guildhall_text::{Language, say};
use tonic::{Code, Status};

use crate::{Cli, Failure, output, progress};

const LONGEST_WAIT: Duration = Duration::from_mins(15);
const POLL: Duration = Duration::from_millis(300);

pub struct Dialog {
    pub language: Language,
    /// Whether there is somebody to ask.
    pub is_interactive: bool,
    /// What the person types to run Guildhall.
    pub command: &'static str,
    is_for_script: bool,
}

impl Dialog {
    pub fn new(cli: &Cli) -> Self {
        let of_locale = || ["LC_ALL", "LANG"].iter().find_map(|name| Language::of_tag(&std::env::var(name).ok()?));
        let is_interactive = !cli.json && stdin().is_terminal() && stdout().is_terminal();
        let language = cli.document().ok().and_then(|document| document.config.language).or_else(of_locale);
        Self {
            // A script reads English, as from every other command, unless it asks for another language.
            language: language.filter(|_| is_interactive).unwrap_or_default(),
            is_interactive,
            command: cli.own_name(),
            is_for_script: cli.json,
        }
    }

    pub fn setup(&self, cli: &Cli) -> Result<Setup, Failure> {
        Ok(Setup { clients: cli.clients()?, env: cli.env()?, language: self.language })
    }

    pub fn tell(&self, text: impl Display) {
        if self.is_for_script { output::note(text) } else { output::line(text) }
    }

    pub fn greet(&self) {
        if self.is_interactive {
            self.tell(say!(self.language, "greeting", command = self.command));
        }
    }

    pub fn heading(&self, step: Step) {
        if self.is_interactive {
            self.tell(format!("\n== {} ==", step.title(self.language)));
        }
    }

    /// An empty line gives `usual`.
    pub async fn ask(&self, question: &str, usual: &str) -> Result<String, Failure> {
        output::part(&match usual {
            "" if question.ends_with('?') => format!("{question} "),
            "" => format!("{question}: "),
            usual => format!("{question} [{usual}]: "),
        });
        let answer = self.read(|| stdin().lines().next().transpose()).await?;
        Ok(output::non_empty(&answer).unwrap_or(usual).to_owned())
    }

    /// What is typed is not shown.
    pub async fn ask_secret(&self, question: &str) -> Result<String, Failure> {
        output::part(&format!("{question} {}: ", say!(self.language, "not-shown")));
        self.read(|| Term::stdout().read_secure_line().map(Some)).await
    }

    pub async fn confirm(&self, question: &str, usual: bool) -> Result<bool, Failure> {
        loop {
            output::part(&format!("{question} {} ", if usual { "[Y/n]" } else { "[y/N]" }));
            // With the keyboard still in Korean, the Y and N keys give the last letters here.
            match self.read(|| stdin().lines().next().transpose()).await?.to_lowercase().as_str() {
                "" => return Ok(usual),
                "y" | "yes" | "네" | "예" | "ㅛ" => return Ok(true),
                "n" | "no" | "아니요" | "아니오" | "ㅜ" => return Ok(false),
                _ => {}
            }
        }
    }

    /// Each option is its name and a few words about it. The answer is a name or a number.
    pub async fn choose(&self, question: &str, options: &[(String, String)], usual: &str) -> Result<String, Failure> {
        let width = options.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
        for (number, (name, about)) in (1..).zip(options) {
            self.tell(format!("{number:4}. {name:width$}  {about}").trim_end());
        }
        self.choose_again(question, options, usual).await
    }

    /// The same, from a list that is on the screen already.
    pub async fn choose_again(
        &self,
        question: &str,
        options: &[(String, String)],
        usual: &str,
    ) -> Result<String, Failure> {
        loop {
            let answer = self.ask(question, usual).await?;
            let is_chosen = |(number, (name, _)): &(usize, &(String, String))| {
                name.eq_ignore_ascii_case(&answer) || answer.parse() == Ok(*number)
            };
            if let Some((_, (name, _))) = (1..).zip(options).find(is_chosen) {
                return Ok(name.clone());
            }
            self.tell(say!(self.language, "choose-again", count = options.len()));
        }
    }

    /// Tells a person of a refusal that other answers can mend, so that they are asked again. A script fails.
    pub fn mendable(&self, status: Status) -> Result<(), Failure> {
        let codes = [Code::InvalidArgument, Code::FailedPrecondition, Code::AlreadyExists, Code::NotFound];
        if !self.is_interactive || !codes.contains(&status.code()) {
            return Err(status.into());
        }
        self.tell(status.message());
        Ok(())
    }

    /// Looks again and again for something that a person is to do elsewhere.
    pub async fn wait_for<T>(&self, mut look: impl AsyncFnMut() -> Result<Option<T>, Status>) -> Result<T, Failure> {
        let looking = async {
            loop {
                match look().await? {
                    Some(found) => return Ok(found),
                    None => tokio::time::sleep(POLL).await,
                }
            }
        };
        let found = progress::during(say!(self.language, "waiting"), tokio::time::timeout(LONGEST_WAIT, looking)).await;
        found.map_err(|_| Failure::refused(say!(self.language, "waited-too-long", command = self.command)))?
    }

    /// On a thread of its own, so that the connections to the services stay alive while a person thinks.
    async fn read(&self, line: fn() -> io::Result<Option<String>>) -> Result<String, Failure> {
        let line = tokio::task::spawn_blocking(line).await.map_err(Failure::cannot)??;
        let left = || Failure::refused(say!(self.language, "left", command = self.command));
        Ok(line.ok_or_else(left)?.trim().to_owned())
    }
}
