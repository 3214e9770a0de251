version: 1
service: db
aliases: [postgres]
commit: abc1234
blast_radius: [api, web]
remediation: rollback
decoys: [abc1299]
debrief: The new sort had no index.
