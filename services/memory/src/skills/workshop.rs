//! Proposals: an agent files a SKILL.md, and only a person writes it to the skill.

use std::path::{Path, PathBuf};

use guildhall_config::Home;
use guildhall_proto::memory::{Proposal, ProposalState, ProposeSkillRequest, Scope};
use guildhall_store::memory::proposals;
use guildhall_store::{Commit, RETENTION, Store};
use unicode_segmentation::UnicodeSegmentation;

use super::{MANIFEST, manifest, trust, version};
use crate::replica_lock::ReplicaLock;
use crate::text::{self, normalize};
use crate::{Error, View};
use guildhall_workspace::sha256;

const JOINER: char = '\u{200d}';
const MAX_CONTENT_BYTES: usize = 40_000;
const MAX_REASON_BYTES: usize = 2000;
const MAX_WAITING: usize = 50;
/// So that one stranger can't use up the agent's whole limit.
const MAX_WAITING_OF_AUDIENCE: usize = 10;

pub struct Workshop {
    pub(super) store: Store,
    /// Two proposals for one skill must not both find it unchanged.
    pub(crate) changing: ReplicaLock,
}

impl Workshop {
    pub fn new(home: &Home, store: Store) -> Self {
        Self { store, changing: ReplicaLock::new(home, "workshop") }
    }

    pub async fn propose(&self, view: &View, request: &ProposeSkillRequest) -> Result<Proposal, Error> {
        let (owned_view, request) = (view.clone(), request.clone());
        let proposal = tokio::task::spawn_blocking(move || draft(&owned_view, &request)).await??;
        let _changing = self.changing.take().await?;
        let all = self.all().await?;
        if let Some(first) = all.iter().find(|it| it.id == proposal.id) {
            return Ok(first.clone());
        }
        let waiting = all.iter().filter(|it| it.decide_time.is_none()).filter_map(|it| it.scope.as_ref());
        let waiting: Vec<_> = waiting.filter(|scope| scope.agent_id == view.agent().id).collect();
        let of_audience = waiting.iter().filter(|scope| Some(**scope) == proposal.scope.as_ref()).count();
        if waiting.len() >= MAX_WAITING || of_audience >= MAX_WAITING_OF_AUDIENCE {
            return Err(Error::Precondition(
                "too many proposals are waiting; an owner must decide some first".to_owned(),
            ));
        }
        let mut commit = Commit::new();
        proposals::save(&mut commit, &proposal);
        commit.run(&self.store).await?;
        Ok(proposal)
    }

    /// Newest first.
    pub async fn all(&self) -> Result<Vec<Proposal>, Error> {
        let mut all = proposals::all(&self.store).await?;
        all.sort_by_cached_key(order);
        Ok(all)
    }

    pub async fn get(&self, id: &str) -> Result<Proposal, Error> {
        let missing = || Error::NotFound(format!("there is no proposal {id:?}; see `guildhall skills workshop list`"));
        proposals::find(&self.store, id).await?.ok_or_else(missing)
    }

    /// `view` is the owner's, of the proposal's agent. Returns the skill's folder.
    pub async fn apply(&self, view: &View, id: &str) -> Result<String, Error> {
        let _changing = self.changing.take().await?;
        let proposal = self.undecided(id).await?;
        let (owned_view, to_write) = (view.clone(), proposal.clone());
        let (path, version) = tokio::task::spawn_blocking(move || write(&owned_view, &to_write)).await??;
        let mut commit = Commit::new();
        trust::carry_over(&self.store, &mut commit, view, &path, (&proposal.base_version, &version)).await?;
        self.decide(commit, proposal, ProposalState::Applied).await?;
        Ok(path)
    }

    pub async fn reject(&self, id: &str) -> Result<(), Error> {
        let _changing = self.changing.take().await?;
        self.decide(Commit::new(), self.undecided(id).await?, ProposalState::Rejected).await
    }

    async fn decide(&self, mut commit: Commit, proposal: Proposal, state: ProposalState) -> Result<(), Error> {
        let decided = Proposal { state: state.into(), decide_time: Some(guildhall_proto::now()), ..proposal };
        proposals::save(&mut commit, &decided);
        Ok(commit.run(&self.store).await?)
    }

    /// Removes the proposals that are `unwanted`, and says how many.
    pub async fn remove(&self, unwanted: impl Fn(&Proposal) -> bool) -> Result<u32, Error> {
        let ids: Vec<String> = self.all().await?.into_iter().filter(unwanted).map(|proposal| proposal.id).collect();
        Ok(proposals::remove(&self.store, &ids).await?)
    }

    async fn undecided(&self, id: &str) -> Result<Proposal, Error> {
        let proposal = self.get(id).await?;
        match proposal.state() {
            ProposalState::Applied => Err(Error::Precondition(format!("proposal {id} has been applied already"))),
            ProposalState::Rejected => Err(Error::Precondition(format!("proposal {id} has been rejected already"))),
            _ => Ok(proposal),
        }
    }
}

/// Sorts as text, the newest first.
pub fn order(proposal: &Proposal) -> String {
    let time = proposal.create_time.unwrap_or_default();
    format!("{:020}.{:09}.{}", i64::MAX - time.seconds, 999_999_999 - time.nanos, proposal.id)
}

/// A proposal is kept until it is decided, and then for [`RETENTION`].
pub fn is_expired(proposal: &Proposal) -> bool {
    let age = jiff::Timestamp::now().duration_since(guildhall_proto::instant(proposal.decide_time));
    proposal.decide_time.is_some() && age.as_secs() > RETENTION.as_secs() as i64
}

/// Staleness is never stored: a skill that is put back makes its proposals good again.
pub fn is_stale(view: &View, proposal: &Proposal) -> bool {
    !target(view, &proposal.name).is_ok_and(|(_, version)| version == proposal.base_version)
}

pub fn diff(proposal: &Proposal) -> String {
    text::diff((MANIFEST, &proposal.base_content), (&format!("{MANIFEST} (proposed)"), &proposal.content))
}

fn draft(view: &View, request: &ProposeSkillRequest) -> Result<Proposal, Error> {
    let invalid = |message: String| Err(Error::Invalid(message));
    if request.content.len() > MAX_CONTENT_BYTES || request.reason.len() > MAX_REASON_BYTES {
        return invalid(format!("a proposal has at most {MAX_CONTENT_BYTES} bytes, and its reason {MAX_REASON_BYTES}"));
    }
    let (name, content, reason) = (request.name.clone(), normalize(&request.content), normalize(request.reason.trim()));
    if name.is_empty() || name.len() > 64 || name.contains(|c| !matches!(c, 'a'..='z' | '0'..='9' | '-' | '_')) {
        return invalid("a skill's name is up to 64 lower-case letters, digits, `-` and `_`".to_owned());
    }
    if has_hidden(&content) || has_hidden(&reason) {
        return invalid(
            "a proposal can't hold control or invisible characters, which its reviewer would not see".to_owned(),
        );
    }
    let manifest = manifest::parse(&content, &name).map_err(|broken| Error::Invalid(broken.to_string()))?;
    if !manifest.is_described || !manifest.unread.is_empty() {
        return invalid(
            "SKILL.md has no frontmatter that can be read; start it with name and description, as YAML between two lines of ---"
                .to_owned(),
        );
    }
    if manifest.name != name {
        return invalid(format!("the frontmatter names the skill {:?}, not {name:?}", manifest.name));
    }
    let (path, base_version) = target(view, &name)?;
    let scope = Scope { agent_id: view.agent().id.clone(), audience: view.audience.to_string() };
    let digest = sha256([scope.agent_id.as_str(), &scope.audience, &name, &base_version, &content].join("\0"));
    Ok(Proposal {
        id: digest[..10].to_owned(),
        scope: Some(scope),
        base_content: view.read_text(manifest_file(view, &path)).unwrap_or_default(),
        state: ProposalState::Pending.into(),
        create_time: Some(guildhall_proto::now()),
        decide_time: None,
        name,
        reason,
        content,
        base_version,
    })
}

/// Whether a model would read something in the text that its reviewer can't see. A joiner inside an emoji is allowed.
fn has_hidden(text: &str) -> bool {
    // A joiner continues a grapheme only between two pictures, or between the letters of a conjunct.
    let hides =
        |grapheme: &str| grapheme.split(JOINER).any(|part| part.is_empty() || part.contains(guildhall_text::is_hidden));
    text.graphemes(true).any(hides)
}

/// The folder that a proposal would change, and its version: empty if there is no such folder.
fn target(view: &View, name: &str) -> Result<(String, String), Error> {
    let found = super::all(view).into_iter().find(|skill| skill.manifest.name == name);
    let path = found.map_or_else(|| format!("skills/{name}"), |skill| skill.path);
    if !path.starts_with("skills/") {
        return Err(Error::Precondition(format!(
            "{name} is in {path}, which the whole team's agents share; ask an owner to edit it"
        )));
    }
    match version::of(view, &path) {
        Err(missing) if missing.is_missing() => Ok((path, String::new())),
        version => Ok((path, version?)),
    }
}

fn manifest_file(view: &View, path: &str) -> PathBuf {
    let found = view.folder(path).ok().and_then(|folder| super::manifest_in(&folder, Path::new("")).ok());
    Path::new(path).join(found.map_or(MANIFEST.to_owned(), |(file, _)| file))
}

/// Returns the skill's folder and new version.
fn write(view: &View, proposal: &Proposal) -> Result<(String, String), Error> {
    let (path, version) = target(view, &proposal.name)?;
    if version != proposal.base_version {
        return Err(Error::Precondition(format!(
            "proposal {} is stale: {path} has changed since it was filed. Reject it, and have the agent propose again.",
            proposal.id
        )));
    }
    let file = manifest_file(view, &path);
    let written = view.make_workspace().and_then(|workspace| workspace.replace(&file, proposal.content.as_bytes()));
    written.map_err(Error::at(&file))?;
    let version = version::of(view, &path)?;
    Ok((path, version))
}

#[cfg(test)]
mod tests {
    use super::has_hidden;

    #[test]
    fn an_emoji_may_hold_a_joiner_and_nothing_else_may_be_invisible() {
        assert!(!has_hidden("가족 👨\u{200d}👩\u{200d}👧 ❤\u{fe0f}\u{200d}🔥\n\tok"));
        for text in ["a\u{200d}b", "👨\u{200d}\u{200d}👩", "a\u{200b}", "\u{3164}", "\u{202e}", "a\u{e0041}", "\u{1b}"]
        {
            assert!(has_hidden(text), "{text:?}");
        }
    }
}
