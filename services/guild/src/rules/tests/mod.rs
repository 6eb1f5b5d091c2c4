mod pipeline;
mod points;
mod random;

use guildhall_proto::scorer::{ArticleOutline, ScoreResponse};
use guildhall_proto::workflow::{DecidePublication, GiveVerdict, Manuscript, MemberRole, ReviewVerdict, SaveMember};
use sha2::{Digest, Sha256};

use super::*;

const FIRST: &str = "SUB-001";
const AUTHOR: &str = "ann";

/// A guild of some creators, of whom `ann` is the first, with `owner` as its owner.
struct World {
    state: State,
    rules: CreatorGuild,
    now: ZonedDateTime,
    effects: Vec<Effect>,
}

fn person(name: &str) -> Actor {
    Actor::Person { account: format!("discord:{name}").into(), is_owner: name == "owner" }
}

fn mother() -> Actor {
    Actor::Agent("mother".into())
}

/// An article that is called, and says, `name`.
fn article(name: &str, total: i32) -> Manuscript {
    let verdict = if total >= 90 {
        "fast_track"
    } else if total >= 70 {
        "review"
    } else {
        "reject"
    }
    .into();
    Manuscript {
        hash: hex::encode(Sha256::digest(format!("{name} {total}"))),
        outline: Some(ArticleOutline { title: name.into(), fingerprint: name.into(), ..Default::default() }),
        score: Some(ScoreResponse { total, verdict, pass_mark: 70, ..Default::default() }),
        slug: name.into(),
        ..Default::default()
    }
}

impl World {
    fn new(creators: usize) -> Self {
        let mut rules = CreatorGuild::default();
        (rules.approval.agent, rules.submissions.second_opinion) = (Some("mother".into()), false);
        let now = "2027-01-10T09:00:00+09:00[Asia/Seoul]".parse().unwrap();
        let mut world = Self { state: State::default(), rules, now, effects: Vec::new() };
        ["ann", "bob", "cat", "dan", "eve", "fay"][..creators].iter().for_each(|name| world.join(name));
        world
    }

    fn join(&mut self, name: &str) {
        self.save(SaveMember { id: name.into(), add_accounts: vec![format!("discord:{name}")], ..Default::default() })
            .unwrap();
    }

    fn save(&mut self, member: SaveMember) -> Result<(), Say> {
        self.act(Actor::Operator, Action::SaveMember(member))
    }

    fn make_admin(&mut self, name: &str) {
        self.save(SaveMember { id: name.into(), role: MemberRole::Admin.into(), ..Default::default() }).unwrap();
    }

    fn apply(&mut self, input: Input) -> Result<(), Say> {
        self.now = self.now.checked_add(SignedDuration::from_secs(1)).unwrap();
        let next = apply(&self.state, input, &self.rules, &self.now).map_err(|refusal| refusal.say)?;
        self.state = next.state;
        self.effects.extend(next.effects);
        Ok(())
    }

    fn act(&mut self, actor: Actor, action: Action) -> Result<(), Say> {
        self.apply(Input::Act(actor, action))
    }

    fn submit(&mut self, actor: Actor, manuscript: Manuscript, replaces: Option<&str>) -> Result<(), Say> {
        self.apply(Input::Submit(
            actor,
            Box::new(Entry { manuscript, replaces: replaces.map(Into::into), ..Entry::default() }),
        ))
    }

    /// `ann` submits a new article. Returns its id.
    fn write(&mut self, name: &str, total: i32) -> String {
        self.submit(person(AUTHOR), article(name, total), None).unwrap();
        submission::id_of(self.state.count)
    }

    fn review(&mut self, actor: Actor, reference: &str, verdict: ReviewVerdict, length: usize) -> Result<(), Say> {
        let (reference, feedback) = (reference.into(), "글".repeat(length));
        self.act(actor, Action::Review(GiveVerdict { reference, verdict: verdict.into(), feedback, consistency: None }))
    }

    fn decide(&mut self, actor: Actor, reference: &str, approve: bool) -> Result<(), Say> {
        self.act(
            actor,
            Action::Decide(DecidePublication { reference: reference.into(), approve, reason: String::new() }),
        )
    }

    fn pass_review(&mut self, id: &str) {
        for reviewer in self.reviewers(id) {
            self.review(person(&reviewer), &self.get(id).reference(), ReviewVerdict::Approve, 300).unwrap();
        }
    }

    fn push(&mut self, id: &str, pushed: Pushed) {
        let chore = self.chore_for(id);
        self.apply(Input::Pushed(chore, pushed)).unwrap();
    }

    fn chore_for(&self, id: &str) -> GuildChore {
        GuildChore { submission_id: id.into(), hash: self.get(id).text().hash.clone(), ..Default::default() }
    }

    fn publish(&mut self, id: &str) {
        self.pass_review(id);
        self.decide(person("owner"), &self.get(id).reference(), true).unwrap();
        self.push(id, pushed());
    }

    fn wait(&mut self, hours: i64) {
        self.now = self.now.checked_add(SignedDuration::from_hours(hours)).unwrap();
        self.apply(Input::Due(self.state.submissions.keys().cloned().collect())).unwrap();
    }

    fn get(&self, id: &str) -> &Submission {
        &self.state.submissions[id]
    }

    fn stage(&self, id: &str) -> Stage {
        self.get(id).stage()
    }

    fn reviewers(&self, id: &str) -> Vec<String> {
        self.get(id).reviews.iter().map(|review| review.reviewer.clone()).collect()
    }

    fn balance(&self, member: &str) -> i64 {
        self.state.members[member].balance
    }

    fn count(&self, is_wanted: impl Fn(&Effect) -> bool) -> usize {
        self.effects.iter().filter(|effect| is_wanted(effect)).count()
    }
}

fn pushed() -> Pushed {
    Pushed::Done { commit: "c0ffee".into(), paths: Vec::new(), url: String::new() }
}
