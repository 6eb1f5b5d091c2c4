### The command menu: what each command does, and what may follow it. Platforms allow 100 characters for each.

menu-submit = Submit an article
menu-submit-argument = The article, or a link to it
menu-review = List your reviews, give a verdict, or decline one
menu-review-argument = The submission's id, the verdict and your reasons
menu-withdraw = Withdraw a submission
menu-withdraw-argument = The submission's id
menu-points = Show your points
menu-points-argument = What to show
menu-redeem = Spend points on a reward
menu-redeem-argument = The reward
menu-leaderboard = Show who has the most points
menu-leaderboard-argument = The period
menu-persona = Register or list personas
menu-persona-argument = What to do
menu-bot = Register your writer bot
menu-bot-argument = What to do
menu-admin = Run an admin's command
menu-admin-argument = The command
