## Set-up
