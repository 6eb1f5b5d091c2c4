use guildhall_proto::workflow::{AdjustPoints, MemberStatus, RegisterWriterBot};

use super::*;

fn adjustment(member: &str, points: i64) -> Action {
    Action::Adjust(AdjustPoints { member_id: member.into(), points, reason: "prize".into() })
}

#[test]
fn a_score_of_85_earns_145_and_a_review_of_300_characters_30() {
    let mut world = World::new(3);
    world.write("bees", 85);
    world.review(person("bob"), FIRST, ReviewVerdict::Approve, 0).unwrap();
    world.review(person("cat"), FIRST, ReviewVerdict::Approve, 299).unwrap();
    world.review(person("bob"), FIRST, ReviewVerdict::Approve, 300).unwrap();
    world.decide(Actor::Operator, FIRST, true).unwrap();
    assert_eq!(world.balance(AUTHOR), 0);
    world.push(FIRST, pushed());
    world.push(FIRST, pushed());
    assert_eq!(["ann", "bob", "cat"].map(|id| world.balance(id)), [145, 30, 0]);
}

#[test]
fn replacing_ones_own_article_earns_nothing_more() {
    let mut world = World::new(5);
    world.write("bees", 70);
    world.publish(FIRST);
    world.submit(person(AUTHOR), Manuscript { slug: "bees".into(), ..article("bees again", 80) }, None).unwrap();
    world.publish("SUB-002");
    assert_eq!((world.stage("SUB-002"), world.balance(AUTHOR)), (Stage::Published, 100));
}

#[test]
fn the_ninth_publication_waits_for_the_first_of_the_month() {
    let mut world = World::new(6);
    let ids: Vec<String> = (0..9).map(|n| world.write(&format!("n{n}"), 90)).collect();
    ids[..8].iter().for_each(|id| world.publish(id));
    world.pass_review(&ids[8]);
    assert_eq!(world.decide(Actor::Operator, &ids[8], true), Err(Say::CapReached));
    assert_eq!(world.submit(person(AUTHOR), article("more", 90), None), Err(Say::CapReached));
    world.now = "2027-02-01T00:00:00+09:00[Asia/Seoul]".parse().unwrap();
    assert_eq!(world.decide(Actor::Operator, &ids[8], true), Ok(()));
}

#[test]
fn a_bots_work_is_its_members() {
    let (mut world, bot) = (World::new(3), Actor::Bot("discord:bot".into()));
    assert_eq!(world.submit(bot.clone(), article("bees", 85), None), Err(Say::NotMember));
    let register = || Action::Bot(RegisterWriterBot { account: "discord:bot".into(), remove: false });
    world.act(person("bob"), register()).unwrap();
    assert_eq!(world.act(person("cat"), register()), Err(Say::Taken));
    world.submit(bot, article("bees", 85), None).unwrap();
    assert_eq!(world.reviewers(FIRST), ["ann", "cat"]);
    world.publish(FIRST);
    assert_eq!(world.balance("bob"), 145);
}

#[test]
fn a_referral_is_paid_once_when_the_creator_is_onboarded() {
    let mut world = World::new(1);
    let zoe = SaveMember { id: "zoe".into(), ..Default::default() };
    world.save(SaveMember { referred_by: AUTHOR.into(), role: MemberRole::Spectator.into(), ..zoe.clone() }).unwrap();
    assert_eq!(world.balance(AUTHOR), 0);
    for status in [MemberStatus::Active, MemberStatus::Inactive, MemberStatus::Active] {
        world.save(SaveMember { role: MemberRole::Creator.into(), status: status.into(), ..zoe.clone() }).unwrap();
        assert_eq!(world.balance(AUTHOR), 50);
    }
}

#[test]
fn one_account_is_one_member_and_only_an_owner_makes_an_admin() {
    let mut world = World::new(2);
    world.make_admin("bob");
    let twin = SaveMember { id: "twin".into(), add_accounts: vec!["discord:ann".into()], ..Default::default() };
    assert_eq!(world.save(twin), Err(Say::Taken));
    let promotion =
        Action::SaveMember(SaveMember { id: AUTHOR.into(), role: MemberRole::Admin.into(), ..Default::default() });
    assert_eq!(world.act(person(AUTHOR), promotion.clone()), Err(Say::NotAdmin));
    assert_eq!(world.act(person("bob"), promotion), Err(Say::NotOwner));
    assert_eq!(world.act(person("bob"), adjustment("bob", 5)), Err(Say::OwnWork));
    world.rules.max_creators = 1;
    assert_eq!(world.save(SaveMember { id: "zoe".into(), ..Default::default() }), Err(Say::TooMany));
}

#[test]
fn spending_cannot_overdraw() {
    let mut world = World::new(1);
    world.rules.rewards.shop.insert("mug".into(), 60);
    world.act(Actor::Operator, adjustment(AUTHOR, 100)).unwrap();
    assert_eq!(world.act(person(AUTHOR), Action::Redeem("Mug".into())), Ok(()));
    assert_eq!(world.act(person(AUTHOR), Action::Redeem("mug".into())), Err(Say::Overdrawn));
    assert_eq!(world.act(Actor::Operator, adjustment(AUTHOR, -41)), Err(Say::Overdrawn));
    assert_eq!((world.balance(AUTHOR), world.state.members[AUTHOR].earned), (40, 100));
}

#[test]
fn an_impact_part_with_no_data_is_missing_and_not_zero() {
    let mut world = World::new(3);
    world.write("bees", 70);
    world.publish(FIRST);
    world.wait(30 * 24);
    world.apply(Input::Tested(GuildChore { day: 30, ..world.chore_for(FIRST) }, Vec::new())).unwrap();
    let impact = |world: &World| world.get(FIRST).impact.clone().unwrap();
    assert_eq!((impact(&world).closed, impact(&world).total), (true, None));

    let whole = |count| [(UNDATED.to_owned(), count)].into();
    let figures = Figures { views: whole(5000), ai_referrals: whole(50), ..Figures::default() };
    for _ in 0..2 {
        world.apply(Input::Measured([(FIRST.to_owned(), figures.clone())].into())).unwrap();
    }
    assert_eq!(
        impact(&world).parts.iter().map(|part| part.points).collect::<Vec<_>>(),
        [Some(10), None, Some(10), None]
    );
    assert_eq!((impact(&world).total, impact(&world).out_of, world.balance(AUTHOR)), (Some(20), 60, 110));
    assert_eq!(world.get(FIRST).due_time(), None);
}

#[test]
fn a_text_is_compared_with_those_of_its_authors_that_are_paid_apart() {
    let at = |id: &str, slug: &str, stage: Stage| Submission {
        id: id.into(),
        stage: stage.into(),
        manuscript: Some(article(slug, 80)),
        ..Default::default()
    };
    let authors = [
        at("1", "a", Stage::Published),
        at("2", "b", Stage::Unpublished),
        at("3", "c", Stage::InReview),
        at("4", "d", Stage::Returned),
        at("5", "e", Stage::Withdrawn),
        at("6", "f", Stage::Rejected),
    ];
    let paid = |id, slug| versions::paid_apart(&at(id, slug, Stage::InReview), &authors);
    assert_eq!(paid("7", "new"), ["1", "2", "3"]);
    assert_eq!(paid("3", "renamed"), ["1", "2"]);
    assert!(paid("7", "a").is_empty() && paid("7", "b").is_empty());
}
