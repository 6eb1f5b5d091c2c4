//! A message as a receiver reads it: its own content, and the messages that it quotes.

use guildhall_proto::common::{Event, Quotation, QuotationKind};
use guildhall_text::excerpt;

const KIND_CHARS: usize = 60;

/// The gateway adds what only the store or another account knows.
#[derive(Debug, Clone, Default)]
pub struct Inbound {
    pub event: Event,
    pub files: Vec<RemoteFile>,
    pub quoted: Vec<Quoted>,
    /// The id of the message that this one replies to, in the form that the sender returns for a post.
    pub replied_id: Option<String>,
    /// Set where the event's id is made from its text. It is what this bot knows the message by, whatever the text.
    pub lasting_id: Option<String>,
}

impl Inbound {
    pub fn new(event: Event, Content { lines, files, unread }: Content) -> Self {
        Self { event: Event { text: lines.join("\n"), unread, ..event }, files, ..Self::default() }
    }
}

/// An attachment that is still on the platform.
#[derive(Debug, Clone, Default)]
pub struct RemoteFile {
    pub name: String,
    pub media_type: String,
    /// Zero when the platform does not say.
    pub size_bytes: u64,
    /// Its URL, or the platform's id for it.
    pub location: String,
    pub is_voice: bool,
    pub is_quoted: bool,
}

/// All that a person sees in one message.
#[derive(Debug, Clone, Default)]
pub struct Content {
    pub lines: Vec<String>,
    pub files: Vec<RemoteFile>,
    pub unread: Vec<String>,
}

impl Content {
    pub fn of(text: impl Into<String>) -> Self {
        let mut content = Self::default();
        content.add(text);
        content
    }

    pub fn add(&mut self, line: impl Into<String>) {
        self.lines.extend(Some(line.into()).filter(|line| !line.trim().is_empty()));
    }

    /// Adds something that is not text, as in `(contact: Kim, 010-1234)`.
    pub fn describe(&mut self, kind: &str, facts: &[&str]) {
        let facts: Vec<&str> = facts.iter().copied().filter(|fact| !fact.is_empty()).collect();
        self.add(if facts.is_empty() { format!("({kind})") } else { format!("({kind}: {})", facts.join(", ")) });
    }

    /// Tells both the model and `explain` that the person saw something more.
    pub fn cannot_read(&mut self, kind: &str) {
        let kind = excerpt(kind, KIND_CHARS);
        self.add(format!("({kind}, which can't be read)"));
        self.unread.push(kind);
    }

    pub fn append(&mut self, other: Self) {
        self.lines.extend(other.lines);
        self.files.extend(other.files);
        self.unread.extend(other.unread);
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty() && self.files.is_empty()
    }
}

/// Something that came with a message, and that its sender did not write there.
#[derive(Debug, Clone, Default)]
pub struct Quoted {
    pub kind: QuotationKind,
    pub is_forward: bool,
    /// The name that it goes under, which may be false.
    pub author: String,
    /// The platform's ids for its author and for the message. They are empty unless the platform vouches that this
    /// author wrote it in this conversation.
    pub author_id: String,
    pub post_id: String,
    pub content: Content,
}

impl Quoted {
    pub fn forward(author: &str, content: Content) -> Self {
        Self { is_forward: true, author: author.to_owned(), content, ..Self::default() }
    }

    /// A link's preview, or a card.
    pub fn shared(content: Content) -> Self {
        Self { kind: QuotationKind::Shared, content, ..Self::default() }
    }

    /// The same words, from a message that is replied to or that began a thread.
    pub fn within(self, kind: QuotationKind) -> Self {
        if self.is_forward { Self { kind, is_forward: false, ..self } } else { self }
    }

    pub fn quotation(&self) -> Quotation {
        let names = self.content.files.iter().map(|file| format!("(file: {})", file.name));
        let text = self.content.lines.iter().cloned().chain(names).collect::<Vec<_>>().join("\n");
        Quotation {
            is_forward: self.is_forward,
            author: self.author.clone(),
            author_id: self.author_id.clone(),
            text,
            kind: self.kind.into(),
            writer: 0,
        }
    }
}
