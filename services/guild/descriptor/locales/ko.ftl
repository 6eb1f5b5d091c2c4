### The command menu: what each command does, and what may follow it. Platforms allow 100 characters for each.

menu-submit = 글을 제출합니다
menu-submit-argument = 글 또는 글의 링크
menu-review = 맡은 리뷰를 보거나, 결과를 내거나, 사양합니다
menu-review-argument = 제출물 ID, 리뷰 결과, 의견
menu-withdraw = 제출물을 철회합니다
menu-withdraw-argument = 제출물 ID
menu-points = 내 포인트를 보여 줍니다
menu-points-argument = 보려는 내용
menu-redeem = 포인트를 보상으로 교환합니다
menu-redeem-argument = 보상 항목
menu-leaderboard = 포인트 순위를 보여 줍니다
menu-leaderboard-argument = 기간
menu-persona = 페르소나를 등록하거나 목록을 봅니다
menu-persona-argument = 할 작업
menu-bot = 내 작성 봇을 등록합니다
menu-bot-argument = 할 작업
menu-admin = 관리자 명령을 실행합니다
menu-admin-argument = 명령
