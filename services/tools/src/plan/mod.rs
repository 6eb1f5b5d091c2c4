//! What a call would do, as its tool describes it before it runs. Rules judge the plan, and not the tool's arguments.

mod reason;
pub mod shell;
mod subject;

pub use self::reason::{Breach, TierReason, explain};
pub use self::subject::{MatchMode, Subject};

/// What a call would do, as far as rules care.
#[derive(Debug, Default)]
pub struct Plan {
    pub subjects: Vec<Subject>,
    pub risk: Risk,
    /// Where it reaches outside the audience, apart from the places that only the config can name.
    pub destinations: Vec<Destination>,
    /// What its result would be made of.
    pub source: Source,
    /// Whether it changes nothing but the team's own files and agents, so that a test run may make it for real.
    pub stays_inside: bool,
    /// Another tool whose work it does, and whose rules and limits hold for it too.
    pub acts_as: Option<&'static str>,
    /// What an owner needs to know to decide, and can't see in the arguments.
    pub context: Option<TierReason>,
}

/// What a tool knows about one call that the tool's tier does not say.
#[derive(Debug, Default, PartialEq, Eq)]
pub enum Risk {
    #[default]
    Usual,
    /// Green, unless a rule picks it.
    Harmless,
    /// It writes outside its conversation. Red, unless a rule names the recipient or trusts what the person wrote.
    OutsideConversation,
    /// Red each time, whatever the config and standing approvals say.
    AlwaysAsk(Vec<TierReason>),
}

impl Plan {
    pub fn on(subject: Subject) -> Self {
        Self { subjects: vec![subject], ..Self::default() }
    }

    pub fn harmless() -> Self {
        Self { risk: Risk::Harmless, ..Self::default() }
    }

    pub fn always_ask(reasons: Vec<TierReason>) -> Self {
        Self { risk: Risk::AlwaysAsk(reasons), ..Self::default() }
    }

    pub fn giving(source: Source) -> Self {
        Self { source, ..Self::default() }
    }

    /// A call that shows a file as it is.
    pub fn showing(file: Subject) -> Self {
        Self { source: Source::files([file.text().to_owned()]), ..Self::on(file) }
    }

    pub fn inside(self) -> Self {
        Self { stays_inside: true, ..self }
    }

    /// A call with no subject is still judged, once.
    pub fn each_subject(&self) -> impl Iterator<Item = Option<&Subject>> {
        self.subjects.iter().map(Some).chain(self.subjects.is_empty().then_some(None))
    }
}

/// A place outside the audience that a call reaches.
#[derive(Debug)]
pub struct Destination {
    /// As the model wrote it.
    pub written: String,
    /// As a rule would list it.
    pub subject: Subject,
    /// Whether nothing but the address goes there.
    pub is_fetch: bool,
}

/// What a call's result is made of. The default is code's own words.
#[derive(Debug, Default)]
pub struct Source {
    /// The outside text that it brings in, in words.
    pub outside: Option<String>,
    /// The files that it shows.
    pub files: Vec<String>,
    /// Whether it shows them as they are. An address in text that a model or a command has retold is not trusted.
    pub is_verbatim: bool,
}

impl Source {
    pub fn outside(what: impl Into<String>) -> Self {
        Self { outside: Some(what.into()), files: Vec::new(), is_verbatim: true }
    }

    pub fn files(files: impl IntoIterator<Item = String>) -> Self {
        Self { outside: None, files: files.into_iter().collect(), is_verbatim: true }
    }

    pub fn retold(self) -> Self {
        Self { is_verbatim: false, ..self }
    }
}
