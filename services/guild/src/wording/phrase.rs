//! The phrases that a team can reword, and the values that fill them. Their words are in `locales/`.

use std::fmt::Display;

macro_rules! keys {
    ($($key:ident $(($($placeholder:ident),*))?,)*) => {
        /// Which phrase to say.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Say { $($key),* }

        impl Say {
            pub const ALL: &[Self] = &[$(Self::$key),*];

            pub(super) fn placeholders(self) -> &'static [&'static str] {
                match self { $(Self::$key => &[$($(stringify!($placeholder)),*)?]),* }
            }
        }
    };
}

keys! {
    // What begins every post.
    Emblem,

    // News of a submission.
    Report(reference, title, total, grade, breakdown), StoryReceived(reference, title, persona), Problems,
    Changes(changes), Voided(id), ReturnedLow(id, mark), ReturnedFaulty(id),
    ReviewRequest(reviewer, reference, title, hours, id, characters, points), StoryCriteria,
    Reminder(reviewer, reference), Lapsed(reviewer, id), TooFewReviewers(id, missing),
    Approves(reviewer, reference, given, needed, feedback), AsksChanges(reviewer, reference, feedback),
    Rejects(by, reference, reason), Opinion(report), NeedsPerson(id), AwaitsApproval(reference, title),
    AwaitsCountersign(by, reference, title), Approved(by, reference), Withdrawn(id), Retrying(id),
    PublishFailed(id, cause), PublishGivenUp(id, cause), PathTaken(id, path),
    Published(id, commit, author, points), Announcement(author, title, url),
    ImpactReport(id, total, outOf, parts), ImpactUnknown(id), Missing, Bonus(author, points, id), ApproveButton,
    ChangesButton, RejectButton, ArticleThread(title), StoryThread(title), DeclineButton,
    Declined(reviewer, id, reason), Reassigned(by, id, reviewer), Unreached(reviewer, id, member),
    Replaces(id, earlier, slug), FixAwaitsApproval(reference, title), PathUnchecked(id), Adopted(path, id, author),
    Unpublishing(by, id, reason), UnpublishFailed(id, cause), Unpublished(id), UpdateReturned(id, earlier),
    UnpublishStopped(id, cause),

    // What the checks found.
    Findings(reference), NearCopy(percent, id, author), DeadLinks(count, links), UncheckedLinks(count, links),
    DoubtfulLink(line, url, cause), NoSuchSite, PrivateAddress, NoAnswer, AndMore(count), CheckingLinks,
    FastTrackEnded(id, needed), SmallFix(reviewed, characters, edits), Edit(line, before, after),

    // Stages, and answers to commands.
    Returned, InReview, AwaitingApproval, AwaitingCountersign, Publishing, IsPublished, IsRejected, IsWithdrawn,
    IsUnpublishing, IsUnpublished,
    Summary(reference, title, total, stage, given, needed), NothingOpen, NothingToReview,
    Points(name, balance, used, cap), Leaderboard(rows), Shop(items), Personas(personas), MemberSaved(id),
    BotSaved(account, member), BotRemoved(account), PersonaSaved(persona), Adjusted(member, points),
    Redeemed(member, item, price),

    // Problems that return a text to its author.
    MissingField(field), MissingAttachment(name), BadCategory(categories), TooManyTags(limit),
    LongExcerpt(limit), BadSlug(limit), MissingImage(path), BadImage(path),

    // Refusals. The key is the code that a writer bot gets.
    NotMember(account), NameMember, NotCreator, NotAdmin, NotOwner, NotForBots, NotAuthor(id), NotReviewer(id),
    OwnWork, NoSuchSubmission(id), NoSuchMember(id), NoSuchItem(items), NoSuchPersona, WrongStage(id, stage),
    WrongText(id, reference), Duplicate(id), SlugTaken(slug), CapReached(member, cap), TooManyOpen(limit),
    AuthorBarred(id), Overdrawn(price), Taken(name), TooMany(limit, what), Invalid(field, example),
    Usage(usage), NoText, SeveralTexts, BadHeader(cause), Unreadable(name, cause), NotUtf8(name),
    Unavailable(cause), PathHeld(path, member), KeepsPlace(id, slug), Overtaken(id), NameReviewer(id, reviewers),
    OwesNoReview(member, id, reviewers), NotEligible(member, id), NoSuchFile(path, example), AdoptedAlready(path, id),
    RepositoryUnread(cause),

    // What fills a placeholder of another phrase.
    ReviewUsage, MemberUsage, AdminUsage, ShortText(limit), OnlyWhenAdded, FileGone, NoRepository,
    OtherArticle(path), ChangedMeanwhile(path),
}

impl Say {
    pub fn with(self, name: &'static str, value: impl Display) -> Phrase {
        Phrase::from(self).with(name, value)
    }

    /// Its id in `locales/` and its key in `wording.json5`. It is also the code of a refusal.
    pub fn key(self) -> String {
        let name = format!("{self:?}");
        name[..1].to_lowercase() + &name[1..]
    }
}

/// A phrase with its values, not yet in any language.
#[derive(Clone, Debug, PartialEq)]
pub struct Phrase {
    pub say: Say,
    values: Vec<(&'static str, Argument)>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Argument {
    Text(String),
    Count(usize),
    Phrase(Phrase),
}

impl From<Say> for Phrase {
    fn from(say: Say) -> Self {
        Self { say, values: Vec::new() }
    }
}

impl Phrase {
    /// Fills a placeholder with text that anyone may have written.
    pub fn with(self, name: &'static str, value: impl Display) -> Self {
        self.with_markup(name, sanitize(&value.to_string()))
    }

    /// Fills a placeholder with text that code has laid out.
    pub fn with_markup(self, name: &'static str, markup: String) -> Self {
        self.with_argument(name, Argument::Text(markup))
    }

    /// Fills a placeholder with a number that chooses between singular and plural.
    pub fn with_count(self, name: &'static str, count: usize) -> Self {
        self.with_argument(name, Argument::Count(count))
    }

    pub fn with_phrase(self, name: &'static str, phrase: impl Into<Self>) -> Self {
        self.with_argument(name, Argument::Phrase(phrase.into()))
    }

    fn with_argument(mut self, name: &'static str, value: Argument) -> Self {
        self.values.push((name, value));
        self
    }

    pub(super) fn value(&self, name: &str) -> Option<&Argument> {
        self.values.iter().find(|(known, _)| *known == name).map(|(_, value)| value)
    }
}

/// The text as one line that mentions nobody, hides no link, and opens no code block.
pub fn sanitize(text: &str) -> String {
    text.replace(char::is_control, " ").replace("<@", "<\u{200b}@").replace("](", "] (").replace("```", "'''")
}
