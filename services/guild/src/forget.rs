//! Removing a member, with what they wrote. Others' submissions and points stay as they are, without the member's name.

use guildhall_domain::PersonId;
use guildhall_proto::stamp;
use guildhall_proto::workflow::{ForgetMemberResponse, LedgerRow, Member, ReviewVerdict, Submission, SubmissionStage};
use guildhall_store::{Commit, Store, StoreError};
use jiff::Timestamp;

use crate::records;

/// Stands where their id stood. No member can have it.
const FORGOTTEN: &str = "(forgotten)";

/// A member's id and accounts, which are what other records call them.
struct Names(Vec<String>);

impl Names {
    fn has(&self, name: &str) -> bool {
        self.0.iter().any(|own| own == name)
    }

    fn replace_in<'a>(&self, places: impl IntoIterator<Item = &'a mut String>) {
        places.into_iter().filter(|name| self.has(name)).for_each(|name| FORGOTTEN.clone_into(name));
    }

    fn remove_from_submission(&self, subject: &mut Submission, now: Timestamp) {
        for review in subject.reviews.iter_mut().filter(|review| self.has(&review.reviewer)) {
            (review.reviewer, review.feedback) = (FORGOTTEN.to_owned(), String::new());
            // Its deadline gives a review that they still owed to someone else.
            if review.verdict() == ReviewVerdict::Unspecified {
                (review.remind_time, review.due_time) = (None, Some(stamp(now)));
            }
        }
        for step in subject.history.iter_mut().filter(|step| self.has(&step.actor) || self.has(&step.detail)) {
            self.replace_in([&mut step.actor]);
            step.detail.clear();
        }
        self.replace_in(subject.near_copies.iter_mut().map(|copy| &mut copy.author));
        let Submission { lapsed_reviewers, excused_reviewers, payable_reviewers, barred_reviewers, approvers, .. } =
            subject;
        let lists = [lapsed_reviewers, excused_reviewers, payable_reviewers, barred_reviewers, approvers];
        self.replace_in(lists.into_iter().flatten());
    }

    fn remove_from_row(&self, row: &LedgerRow) -> LedgerRow {
        let mut row = row.clone();
        if self.has(&row.member_id) {
            row.subject.clear();
        }
        self.replace_in([&mut row.member_id, &mut row.actor, &mut row.subject]);
        row
    }
}

/// It is a conflict if the guild changes meanwhile.
pub async fn member(
    store: &Store,
    ids: &[PersonId],
    dry_run: bool,
    now: Timestamp,
) -> Result<ForgetMemberResponse, StoreError> {
    let is_them = |member: &&Member| member.accounts.iter().any(|account| ids.iter().any(|id| id == account));
    if !records::members(store).await?.values().any(|member| is_them(&member)) {
        return Ok(ForgetMemberResponse::default());
    }
    let (revision, before) = records::load_all(store).await?;
    let members: Vec<&Member> = before.members.values().filter(is_them).collect();
    let names = members.iter().flat_map(|member| [&member.id].into_iter().chain(&member.accounts).chain(&member.bots));
    let (names, mut after, mut commit) = (Names(names.cloned().collect()), before.clone(), Commit::new());

    after.members_mut().retain(|id, _| !names.has(id));
    for member in after.members_mut().values_mut() {
        names.replace_in(member.last_reviewers.iter_mut().chain([&mut member.referred_by]));
    }
    let theirs: Vec<_> =
        after.submissions.extract_if(.., |_, subject| names.has(&subject.author)).map(|(_, it)| it).collect();
    after.submissions.values_mut().for_each(|subject| names.remove_from_submission(subject, now));
    records::save(&mut commit, revision, &before, &after);
    members.iter().for_each(|member| records::remove_member(&mut commit, &member.id));
    for subject in &theirs {
        records::remove_submission(store, &mut commit, subject).await?;
    }
    for (position, row) in (0..).zip(records::ledger(store, 0..records::ledger_length(store).await?).await?) {
        let without = names.remove_from_row(&row);
        if without != row {
            records::replace_row(&mut commit, position, &without);
        }
    }
    if !dry_run {
        commit.run(store).await?;
    }

    let on_site = theirs.iter().filter(|subject| subject.stage() != SubmissionStage::Unpublished);
    let published = on_site.filter_map(|subject| subject.publication.as_ref()).flat_map(|it| it.paths.first());
    Ok(ForgetMemberResponse {
        removed: vec![format!(
            "The guild: their membership, their name in reviews and the ledger, and {} submission{}",
            theirs.len(),
            if theirs.len() == 1 { "" } else { "s" }
        )],
        unreached: published
            .map(|path| format!("The guild has published their {path}, which stays in its repository."))
            .collect(),
        audit_names: names.0,
    })
}
