use ReviewVerdict::{Approve, Changes, Reject};
use guildhall_proto::workflow::{MemberStatus, RegisterWriterBot};

use super::*;

#[test]
fn the_score_decides_between_a_return_two_reviewers_and_one() {
    for (total, stage, reviewers) in
        [(69, Stage::Returned, 0), (70, Stage::InReview, 2), (89, Stage::InReview, 2), (90, Stage::InReview, 1)]
    {
        let mut world = World::new(5);
        world.write("bees", total);
        assert_eq!((world.stage(FIRST), world.reviewers(FIRST).len()), (stage, reviewers), "{total}");
    }
}

#[test]
fn no_stage_can_be_skipped() {
    let mut world = World::new(5);
    world.write("bees", 85);
    let reference = world.get(FIRST).reference();
    for _ in 0..2 {
        for actor in [Actor::Operator, person("owner"), mother()] {
            assert_eq!(world.decide(actor, &reference, true), Err(Say::WrongStage));
        }
        world.push(FIRST, pushed());
        world.review(person("bob"), FIRST, Approve, 0).unwrap();
        assert_eq!(world.stage(FIRST), Stage::InReview);
    }
    world.review(person("cat"), FIRST, Approve, 0).unwrap();
    world.push(FIRST, pushed());
    assert_eq!(world.stage(FIRST), Stage::AwaitingApproval);
}

#[test]
fn only_the_assigned_person_gives_a_verdict() {
    let mut world = World::new(5);
    world.write("bees", 85);
    world.act(person("bob"), Action::Bot(RegisterWriterBot { account: "discord:bot".into(), remove: false })).unwrap();
    for (actor, refusal) in [
        (person(AUTHOR), Say::OwnWork),
        (person("dan"), Say::NotReviewer),
        (person("owner"), Say::NotMember),
        (Actor::Bot("discord:bot".into()), Say::NotForBots),
        (mother(), Say::NotMember),
    ] {
        assert_eq!(world.review(actor, FIRST, Approve, 0), Err(refusal));
    }
}

#[test]
fn an_admin_cannot_approve_their_own_work() {
    let mut world = World::new(5);
    world.make_admin(AUTHOR);
    world.make_admin("eve");
    world.write("bees", 85);
    world.pass_review(FIRST);
    assert_eq!(world.decide(person(AUTHOR), FIRST, true), Err(Say::OwnWork));
    assert_eq!(world.decide(person("dan"), FIRST, true), Err(Say::NotAdmin));
    assert_eq!(world.decide(person("eve"), FIRST, true), Ok(()));
}

#[test]
fn any_objection_goes_back_to_the_author() {
    for (verdict, stage) in [(Changes, Stage::Returned), (Reject, Stage::Rejected)] {
        let mut world = World::new(3);
        world.write("bees", 85);
        world.review(person("bob"), FIRST, Approve, 0).unwrap();
        world.review(person("cat"), FIRST, verdict, 10).unwrap();
        assert_eq!(world.stage(FIRST), stage);
        assert_eq!(world.review(person("cat"), FIRST, Approve, 0), Err(Say::WrongStage));
    }
}

#[test]
fn an_edit_voids_every_approval_and_every_old_button() {
    let mut world = World::new(5);
    world.write("bees", 85);
    let old = world.get(FIRST).reference();
    world.pass_review(FIRST);
    world.decide(mother(), &old, true).unwrap();
    world.submit(person(AUTHOR), article("bees", 86), Some(FIRST)).unwrap();
    assert_eq!(
        (world.stage(FIRST), world.get(FIRST).approvals(), world.get(FIRST).approvers.len()),
        (Stage::InReview, 0, 0)
    );
    for stale in [old.as_str(), FIRST] {
        assert_eq!(world.review(person("bob"), stale, Approve, 0), Err(Say::WrongText));
    }
    world.pass_review(FIRST);
    assert_eq!(world.decide(mother(), &old, true), Err(Say::WrongText));
}

#[test]
fn a_better_score_does_not_shake_off_the_reviewer_who_objected() {
    let mut world = World::new(5);
    world.write("bees", 85);
    world.review(person("cat"), FIRST, Changes, 10).unwrap();
    world.submit(person(AUTHOR), article("bees", 95), None).unwrap();
    assert_eq!((world.state.count, world.reviewers(FIRST)), (1, vec!["cat".to_owned()]));
}

#[test]
fn reviewers_go_by_domain_and_load_and_never_twice_running() {
    let mut world = World::new(6);
    for (id, domain) in [("ann", "AI"), ("dan", "ai"), ("eve", "ai")] {
        world.save(SaveMember { id: id.into(), domains: vec![domain.into()], ..Default::default() }).unwrap();
    }
    let ids = ["a", "b", "c"].map(|name| world.write(name, 85));
    assert_eq!(ids.map(|id| world.reviewers(&id)), [["dan", "bob"], ["eve", "cat"], ["dan", "fay"]]);
}

#[test]
fn too_few_reviewers_is_escalated_once_and_waits_for_one_more() {
    let mut world = World::new(2);
    world.write("bees", 85);
    world.review(person("bob"), FIRST, Approve, 0).unwrap();
    world.wait(100);
    assert_eq!((world.stage(FIRST), world.count(|effect| matches!(effect, Effect::Escalate(_)))), (Stage::InReview, 1));
    world.join("cat");
    assert_eq!(world.reviewers(FIRST), ["bob", "cat"]);
}

#[test]
fn a_reviewer_is_reminded_at_24_hours_and_replaced_at_48() {
    let mut world = World::new(4);
    world.write("bees", 85);
    world.review(person("bob"), FIRST, Approve, 0).unwrap();
    let reminders = |world: &World| world.count(|effect| matches!(effect, Effect::AskReview { again: true, .. }));
    for (hours, reminded, second) in [(23, 0, "cat"), (1, 1, "cat"), (23, 1, "cat"), (1, 1, "dan")] {
        world.wait(hours);
        assert_eq!((reminders(&world), world.reviewers(FIRST)[1].as_str()), (reminded, second));
    }
    assert_eq!(world.review(person("cat"), FIRST, Approve, 0), Err(Say::NotReviewer));
}

#[test]
fn a_suspended_reviewer_is_replaced_and_a_suspended_author_is_not_published() {
    let mut world = World::new(4);
    world.write("bees", 85);
    for id in ["bob", AUTHOR] {
        world.save(SaveMember { id: id.into(), status: MemberStatus::Suspended.into(), ..Default::default() }).unwrap();
    }
    assert_eq!(world.reviewers(FIRST), ["cat", "dan"]);
    world.pass_review(FIRST);
    assert_eq!(world.decide(Actor::Operator, FIRST, true), Err(Say::AuthorBarred));
}

#[test]
fn the_agent_approves_alone_only_if_the_config_and_the_second_opinion_allow() {
    let (alone, with_person) = (Stage::Publishing, Stage::AwaitingCountersign);
    let (awaited, unanswered) = (None, Some(None));
    for (countersign, opinion, stage) in [
        (true, Some(Some(false)), with_person),
        (false, Some(Some(false)), alone),
        (false, unanswered, alone),
        (false, awaited, with_person),
        (false, Some(Some(true)), with_person),
    ] {
        let mut world = World::new(3);
        (world.rules.approval.countersign, world.rules.submissions.second_opinion) = (countersign, true);
        world.write("bees", 85);
        if let Some(answer) = opinion {
            let answer = answer.map(|needs_person| AssessResponse { needs_person, ..Default::default() });
            world.apply(Input::Assessed(world.chore_for(FIRST), answer)).unwrap();
        }
        world.pass_review(FIRST);
        let reference = world.get(FIRST).reference();
        assert_eq!(world.decide(Actor::Agent("herald".into()), &reference, true), Err(Say::NotAdmin));
        assert_eq!(world.decide(mother(), FIRST, true), Err(Say::WrongText));
        world.decide(mother(), &reference, true).unwrap();
        assert_eq!(world.decide(mother(), &reference, true), Err(Say::WrongStage));
        assert_eq!(world.stage(FIRST), stage);
    }
}

#[test]
fn a_duplicate_and_a_taken_slug_are_refused() {
    let mut world = World::new(5);
    world.write("bees", 85);
    assert_eq!(world.submit(person(AUTHOR), article("bees", 85), Some(FIRST)), Err(Say::Duplicate));
    world.publish(FIRST);
    assert_eq!(
        world.submit(person("bob"), Manuscript { slug: "mine".into(), ..article("bees", 90) }, None),
        Err(Say::Duplicate)
    );
    assert_eq!(
        world.submit(person("bob"), Manuscript { slug: "bees".into(), ..article("wasps", 90) }, None),
        Err(Say::SlugTaken)
    );
}

#[test]
fn a_failed_push_is_tried_again_later_and_the_owners_hear_once() {
    let mut world = World::new(3);
    world.write("bees", 85);
    world.pass_review(FIRST);
    world.decide(Actor::Operator, FIRST, true).unwrap();
    for _ in 0..3 {
        world.push(FIRST, Pushed::Failed("no".into()));
        world.wait(1);
    }
    assert_eq!(world.count(|effect| matches!(effect, Effect::Chore(_))), 4);
    assert_eq!((world.count(|effect| matches!(effect, Effect::TellOwners(_))), world.balance(AUTHOR)), (1, 0));
}
