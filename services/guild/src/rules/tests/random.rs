//! Anyone does anything, in any order. A witness who keeps notes of its own checks each publication and payment.

use std::collections::{HashMap, HashSet};

use guildhall_proto::workflow::{AdjustPoints, RegisterWriterBot};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::*;

const ADMINS: [&str; 2] = ["bob", "owner"];

/// What was accepted, by submission, since its text last changed.
#[derive(Default)]
struct Notes {
    author: String,
    total: i32,
    asked: HashSet<String>,
    approving: HashSet<String>,
    approved_by_person: bool,
    approved_by_agent: bool,
}

struct Witness {
    world: World,
    random: StdRng,
    notes: HashMap<String, Notes>,
    references: Vec<String>,
    paid: HashSet<(String, String, String)>,
    sums: HashMap<String, i64>,
}

impl Witness {
    fn step(&mut self) {
        let name = *["ann", "bob", "cat", "dan", "eve", "owner", "stranger", "bot", "mother", "herald"]
            .choose(&mut self.random)
            .unwrap();
        let (actor, member) = match name {
            "bot" => (Actor::Bot("discord:bot".into()), AUTHOR),
            "mother" | "herald" => (Actor::Agent(name.into()), name),
            _ => (person(name), name),
        };
        let recent = &self.references[self.references.len().saturating_sub(5)..];
        let reference = recent.choose(&mut self.random).cloned().unwrap_or_else(|| FIRST.into());
        let id = submission::id_in(&reference);
        let is_present = self.world.state.submissions.get(&id).is_some_and(|it| it.reference() == reference);
        match self.random.random_range(0..100) {
            0..3 => self.submit(actor, member, None),
            3..9 => self.submit(actor, member, Some(&id)),
            9..55 => {
                let roll = self.random.random_range(0..30);
                let verdict = [ReviewVerdict::Reject, ReviewVerdict::Changes]
                    .get(roll)
                    .copied()
                    .unwrap_or(ReviewVerdict::Approve);
                if self.world.review(actor, &reference, verdict, roll * 20).is_ok() {
                    let notes = self.notes.get_mut(&id).unwrap();
                    assert!(is_present && notes.asked.contains(name) && name != notes.author);
                    notes.approving.remove(name);
                    notes.approving.extend((verdict == ReviewVerdict::Approve).then(|| name.to_owned()));
                }
            }
            55..80 => {
                let approve = self.random.random_range(0..20) > 0;
                if self.world.decide(actor, &reference, approve).is_ok() {
                    let notes = self.notes.get_mut(&id).unwrap();
                    assert!(is_present && (ADMINS.contains(&name) || name == "mother") && name != notes.author);
                    notes.approved_by_agent |= approve && name == "mother";
                    notes.approved_by_person |= approve && name != "mother";
                }
            }
            80..92 if is_present => {
                let outcomes = [pushed(), pushed(), pushed(), Pushed::Failed("no".into()), Pushed::Taken("x".into())];
                self.world.push(&id, outcomes.choose(&mut self.random).unwrap().clone());
            }
            92..94 => self.world.wait(self.random.random_range(1..40)),
            _ => {
                let taking =
                    Action::Adjust(AdjustPoints { member_id: AUTHOR.into(), points: -70, reason: "fine".into() });
                let actions = [Action::Redeem("mug".into()), taking, Action::Withdraw(id.clone()), Action::Retry(id)];
                self.world.act(actor, actions.choose(&mut self.random).unwrap().clone()).ok();
            }
        }
        std::mem::take(&mut self.world.effects).into_iter().for_each(|effect| self.check(effect));
    }

    fn submit(&mut self, actor: Actor, author: &str, replaces: Option<&str>) {
        let total = self.random.random_range(62..100);
        let text = article(&format!("n{}", self.references.len()), total);
        if self.world.submit(actor, text, replaces).is_ok() {
            let id = replaces.map_or_else(|| submission::id_of(self.world.state.count), str::to_owned);
            self.references.push(self.world.get(&id).reference());
            let earlier = self.notes.insert(id, Notes { author: author.into(), total, ..Notes::default() });
            assert!(earlier.is_none_or(|earlier| earlier.author == author));
        }
    }

    fn check(&mut self, effect: Effect) {
        match effect {
            Effect::AskReview { id, reviewer, .. } => drop(self.notes.get_mut(&id).unwrap().asked.insert(reviewer)),
            Effect::Chore(chore) if chore.kind() == GuildChoreKind::Publish => {
                self.check_approvals(&chore.submission_id)
            }
            Effect::Row(row) => {
                let sum = self.sums.entry(row.member_id.clone()).or_default();
                *sum += row.points;
                assert!(*sum >= 0 && *sum == self.world.balance(&row.member_id));
                if row.points > 0 {
                    self.check_approvals(&row.subject);
                    let notes = &self.notes[&row.subject];
                    let owed = if row.member_id == notes.author { 100 + 3 * (notes.total - 70) } else { 30 };
                    assert_eq!(row.points, i64::from(owed));
                    assert!(self.paid.insert((row.member_id, row.kind, row.subject)), "paid twice");
                }
            }
            _ => {}
        }
    }

    fn check_approvals(&self, id: &str) {
        let notes = &self.notes[id];
        assert!(notes.total >= 70 && notes.approving.len() >= if notes.total >= 90 { 1 } else { 2 });
        assert!(notes.approved_by_person || notes.approved_by_agent && !self.world.rules.approval.countersign);
    }
}

#[test]
fn nothing_is_published_without_the_right_approvals_or_paid_twice() {
    let mut publications = 0;
    for seed in 0..60 {
        let mut world = World::new(5);
        world.make_admin("bob");
        world
            .act(person(AUTHOR), Action::Bot(RegisterWriterBot { account: "discord:bot".into(), remove: false }))
            .unwrap();
        (world.rules.approval.countersign, world.rules.submissions.monthly_cap) = (seed % 2 == 0, 2);
        world.rules.rewards.shop.insert("mug".into(), 40);
        let (notes, references, paid, sums) = Default::default();
        let mut witness = Witness { world, random: StdRng::seed_from_u64(seed), notes, references, paid, sums };
        (0..600).for_each(|_| witness.step());
        assert!(
            witness.world.state.members.values().flat_map(|member| member.publications.values()).all(|&used| used <= 2)
        );
        publications += witness.paid.iter().filter(|(_, kind, _)| kind == "article").count();
    }
    assert!(publications >= 50, "only {publications} walks reached a publication, which tests too little");
}
