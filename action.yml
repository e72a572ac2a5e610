name: Coverline
description: Upload coverage reports to a Coverline server, or finish a run of parallel jobs
branding:
  icon: check-circle
  color: green

inputs:
  server:
    description: The server's address, such as https://coverage.example.com
    required: true
  token:
    description: "The repository's upload token. Without it, the job needs `id-token: write`, except on a fork's pull request."
  command:
    description: upload or finish
    default: upload
  reports:
    description: Report files or folders, one to a line. Without any, the working directory is searched.
  flag:
    description: A label for this kind of job, such as unit
  name:
    description: Tells this job from the others of its run, so that a re-run replaces it
  parallel:
    description: Whether more jobs follow, and a finish step after them
    default: "false"
  pr:
    description: The pull request's number, where the event does not give it
  branch:
    description: The branch that was tested, where it is not the event's
  target:
    description: The branch that the pull request is to be merged into, where the event does not give it
  carryforward:
    description: For finish, the flags to reuse from the base if they did not run, as a,b or all
  wait:
    description: Whether to wait for the verdict, and fail if a gate does
    default: "false"
  soft-fail:
    description: Whether the step passes if the server cannot be reached
    default: "false"
  working-directory:
    description: The folder of the checkout to run in
    default: .
  executable:
    description: A coverline that is already installed. Without it, the release that goes with this action is downloaded.
  release-url:
    description: A folder with a copy of that release's files, for runners that cannot reach the action's repository
  release-token:
    description: A token that may read the action's repository, if that is private. Without it, the server's executable is used.

outputs:
  verdict:
    description: With wait, one of passed, failed, waived and error
    value: ${{ steps.run.outputs.verdict }}
  coverage:
    description: With wait, the build's coverage in percent, such as 83.21
    value: ${{ steps.run.outputs.coverage }}
  patch:
    description: With wait, the coverage of the new lines in percent, or nothing if there are none
    value: ${{ steps.run.outputs.patch }}
  url:
    description: With wait, the build's page
    value: ${{ steps.run.outputs.url }}

runs:
  using: composite
  steps:
    - id: install
      if: inputs.executable == ''
      shell: bash
      env:
        RELEASE_URL: ${{ inputs.release-url }}
        RELEASE_TOKEN: ${{ inputs.release-token }}
        INPUT_SERVER: ${{ inputs.server }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action/install"
    # Inputs reach the script as variables, so none is ever read as shell code.
    - id: run
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_EXECUTABLE: ${{ inputs.executable || steps.install.outputs.executable }}
        INPUT_SERVER: ${{ inputs.server }}
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_REPORTS: ${{ inputs.reports }}
        INPUT_FLAG: ${{ inputs.flag }}
        INPUT_NAME: ${{ inputs.name }}
        INPUT_PARALLEL: ${{ inputs.parallel }}
        INPUT_PR: ${{ inputs.pr }}
        INPUT_BRANCH: ${{ inputs.branch }}
        INPUT_TARGET: ${{ inputs.target }}
        INPUT_CARRYFORWARD: ${{ inputs.carryforward }}
        INPUT_WAIT: ${{ inputs.wait }}
        INPUT_SOFT_FAIL: ${{ inputs.soft-fail }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action/run"
