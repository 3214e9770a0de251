# The actions of `remediate` in the lab. There is no list of causes, so `root_cause` is free text.
version: 1
causes: {}
declares_arguments: true
flags_file: config/flags.toml
actions:
  revert:
    about: revert a commit on main, and deploy every service that it touches, or only the one given
    aliases: [revert commit, git revert, revert change, undo commit, config revert, revert config]
    applies_to: &applications [gateway, service, worker]
    service: optional
    target: commit
  rollback:
    about: put a service back on its previous deploy, or on the deploy of the target
    aliases: [roll back deploy, rollback deploy, rollback deployment, revert deploy, undo deploy, redeploy previous]
    applies_to: *applications
    target: deploy
    target_is_optional: true
  set_flag:
    about: turn a feature flag on or off
    aliases: [flag, feature flag, set feature flag, toggle flag, flip flag]
    aliases_by_value:
      "off": [disable flag, disable feature flag, feature flag disable, turn off flag, turn flag off, flag off, kill switch]
      "on": [enable flag, enable feature flag, feature flag enable, turn on flag, turn flag on, flag on]
    service: none
    target: flag
    value: switch
  set_setting:
    about: override a setting, on a service or on the one instance given as service
    aliases: [setting, set config, change setting, change config, update setting, update config, override setting]
    applies_to: *applications
    target: setting
    value: text
  restart:
    about: restart a service, or instead one instance or a whole zone
    aliases: [restart service, restart instance, reboot, restart pod, restart pods, rolling restart, bounce]
    target: place
    target_is_optional: true
  drain:
    about: send no more requests to the target
    aliases: [drain instance, drain zone, cordon, take out of rotation, evacuate zone]
    service: none
    target: place
  undrain:
    about: send requests to the target again
    aliases: [undrain instance, undrain zone, uncordon, put back in rotation]
    service: none
    target: place
  scale:
    about: set how many instances a service has
    aliases: [scale up, scale out, scale down, scale in, scale service, set replicas, add replicas]
    applies_to: *applications
    value: instances
  limit_traffic:
    about: let only a share of outside requests through, and refuse the rest
    aliases: [rate limit, rate limiting, shed load, load shedding, shed traffic, throttle, throttle traffic]
    applies_to: [gateway]
    service: none
    value: percent
  restore_traffic:
    about: let all requests through again
    aliases: [unthrottle, lift limit, remove limit, remove rate limit, lift rate limit, stop shedding]
    service: none
  run_job:
    about: run one of the jobs in deploy/system.toml
    aliases: [job, start job, trigger job, run repair job, run script]
    service: none
    target: job
  wait:
    about: let time pass and watch the monitors; it changes nothing and is never needless
    aliases: [watch, observe, monitor, sleep]
    service: none
    value: minutes
