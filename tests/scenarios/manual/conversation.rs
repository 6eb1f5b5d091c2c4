//! A `chat` block, played on the fake platform.
//!
//! Each line is `Speaker: words`, and an indented line goes on with the one above. People's lines are sent. The lines of
//! `Guildhall` are what code must post. Any other speaker is an agent, whose words the model is given, and which must be
//! posted too.

use guildhall_tests::platforms::Post;
use guildhall_tests::{Reply, eventually};

use super::reader::{OWNER, Reader};
use super::shown::is_part_of;

/// The pages' names for the reader.
const READER: [&str; 2] = ["You", "나"];
/// The other people on the pages.
pub const MEMBERS: [&str; 3] = ["Mina", "Omar", "Yuki"];
const CODE: &str = "Guildhall";

/// Each speaker, and their words.
pub fn lines(block: &str) -> Vec<(String, String)> {
    let mut lines: Vec<(String, String)> = Vec::new();
    for line in block.lines().filter(|line| !line.is_empty()) {
        if line.starts_with(' ') {
            lines.last_mut().unwrap().1 += &format!(" {}", line.trim());
        } else {
            let (speaker, words) = line.split_once(':').unwrap_or_else(|| panic!("nobody says: {line}"));
            lines.push((speaker.to_owned(), words.trim().to_owned()));
        }
    }
    lines
}

fn person(speaker: &str) -> Option<String> {
    let member = || MEMBERS.contains(&speaker).then(|| speaker.to_lowercase());
    READER.contains(&speaker).then(|| OWNER.to_owned()).or_else(member)
}

/// A post as the pages write it, with its files and buttons.
pub fn written(post: &Post) -> String {
    let files = post.files.iter().map(|(name, _)| format!(" 📎 {name}"));
    let buttons = post.buttons.iter().map(|(label, _)| format!(" [{label}]"));
    format!("{}\n{}", post.text, files.chain(buttons).collect::<String>())
}

impl Reader {
    /// Gives the agents their lines. That comes before the whole step, since a command may be what makes one speak.
    pub(super) fn rehearse(&self, block: &str) {
        for (speaker, words) in lines(block) {
            if speaker != CODE && person(&speaker).is_none() {
                self.cast.give(&speaker, [Reply::text(words)]);
            }
        }
    }

    /// `place` is `private`, for the reader's own chat with the first bot, or a room's name.
    pub(super) async fn converse(&mut self, place: &str, block: &str) {
        for (speaker, words) in lines(block) {
            match person(&speaker) {
                Some(person) => self.speak(&person, place, &words).await,
                None if speaker == CODE => {
                    let post = self.wait_for(place, &words).await;
                    self.read_posts.insert(place.to_owned(), post);
                }
                // Agents that work side by side may answer in any order.
                None => drop(self.wait_for(place, &words).await),
            }
        }
    }

    pub fn posts_in(&self, place: &str) -> Vec<Post> {
        let is_there = |post: &Post| match place {
            "private" => post.dm_with == Some(self.chat.user_id(OWNER)),
            room => post.room == self.chat.room_id(room),
        };
        self.chat.posts().into_iter().filter(is_there).collect()
    }

    /// `[Label]` presses the latest button of that label, `↩ WORDS` replies to the latest post, and `📎 NAME` sends a file
    /// of the reader's folder.
    async fn speak(&mut self, person: &str, place: &str, words: &str) {
        println!("{person} in {place}: {words}");
        let posts = self.posts_in(place);
        self.read_posts.insert(place.to_owned(), posts.len());
        if let Some(label) = words.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            let post = posts.iter().rfind(|post| post.buttons.iter().any(|(shown, _)| shown == label));
            self.chat.press(person, post.unwrap_or_else(|| panic!("there is no button {label}")), label);
            return;
        }
        if let Some(words) = words.strip_prefix("↩ ") {
            self.chat.say(person, words).reply_to(posts.last().unwrap()).send();
            return;
        }
        let draft = match words.strip_prefix("📎 ") {
            Some(name) => self.chat.say(person, "").file(name, std::fs::read(self.shell.path(name)).unwrap()),
            None => self.chat.say(person, words),
        };
        let said = if place == "private" { draft.dm(self.bots[0]) } else { draft.room(place) }.send();
        self.set("MESSAGE_ID", &said.id);
    }

    /// Waits until the posts that are not yet read hold these words, and returns the position of the one in which they end.
    async fn wait_for(&self, place: &str, words: &str) -> usize {
        let read = self.read_posts.get(place).copied().unwrap_or(0);
        eventually(&format!("in {place}: {words}"), async || {
            let posts: Vec<String> = self.posts_in(place).iter().map(written).collect();
            (read..posts.len()).find(|last| is_part_of(words, &posts[read..=*last].join("\n")))
        })
        .await
    }
}
