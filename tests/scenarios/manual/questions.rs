//! The commands that ask questions. They run in a terminal, and are answered as the pages say.

use guildhall_tests::{Terminal, eventually, json};

use super::reader::{OWNER, Reader};

/// The room that set-up is shown.
pub const TEAM_ROOM: &str = "team";

#[derive(Clone, Copy)]
enum Cue {
    Key,
    BotToken,
    AppToken,
    Yes,
    WriteInPrivate,
    WriteInRoom,
    Running,
}

const CUES: [(&str, Cue); 12] = [
    ("API key (", Cue::Key),
    ("API 키 (", Cue::Key),
    ("BOT_TOKEN (", Cue::BotToken),
    ("APP_TOKEN (", Cue::AppToken),
    ("[y/N]", Cue::Yes),
    ("[Y/n]", Cue::Yes),
    ("Write to your bot now", Cue::WriteInPrivate),
    ("지금 봇에게 개인 메시지를", Cue::WriteInPrivate),
    ("write any message there", Cue::WriteInRoom),
    ("아무 메시지나 써 주세요", Cue::WriteInRoom),
    ("running in this terminal", Cue::Running),
    ("이 터미널에서 실행됩니다", Cue::Running),
];

impl Reader {
    /// Nothing is added to the command but the addresses of the fakes.
    pub(super) async fn answer(&mut self, command: &str) {
        let channels = self.chat.channels_with(json!({}), &[]);
        let mut line = format!("exec {command} --api-url {}", channels[self.chat.platform.name()]["apiUrl"]);
        if command.starts_with("guildhall setup") {
            line += &format!(" --base-url {}", self.model.url_of("anthropic"));
        }
        let terminal = Terminal::start(self.shell.command(&line));
        let mut pending = CUES.to_vec();
        loop {
            let next = eventually("a question, or the end", async || {
                let (is_running, screen) = (terminal.process.is_running(), terminal.screen());
                let found = pending.iter().position(|(words, _)| screen.contains(words));
                (found.is_some() || !is_running).then_some(found)
            });
            match next.await.map(|position| pending.remove(position).1) {
                Some(Cue::Key) => type_secret(&terminal, "sk-ant-made-up-for-the-manual").await,
                Some(Cue::BotToken) => {
                    self.tokens_given += 1;
                    let tokens = self.chat.tokens(self.bots[self.tokens_given - 1]);
                    type_secret(&terminal, tokens["botToken"].as_str().or(tokens["token"].as_str()).unwrap()).await;
                }
                Some(Cue::AppToken) => {
                    let tokens = self.chat.tokens(self.bots[self.tokens_given - 1]);
                    type_secret(&terminal, tokens["appToken"].as_str().unwrap()).await;
                }
                Some(Cue::Yes) => terminal.type_keys("y\r"),
                Some(Cue::WriteInPrivate) => drop(self.chat.say(OWNER, "Hello").dm(self.bots[0]).send()),
                Some(Cue::WriteInRoom) => drop(self.chat.say(OWNER, "Hello").room(TEAM_ROOM).send()),
                Some(Cue::Running) => {
                    println!("$ {command}\n{}", terminal.screen());
                    self.shell.terminal = Some(terminal);
                    return;
                }
                None => {
                    assert_eq!(terminal.exit_code().await, Some(0), "`{command}` failed");
                    println!("$ {command}\n{}", terminal.screen());
                    return;
                }
            }
        }
    }
}

async fn type_secret(terminal: &Terminal, secret: &str) {
    terminal.until_unechoed().await;
    terminal.type_keys(&format!("{secret}\r"));
}
