Feature: Asking questions of my documents

  Background:
    Given I have added "ferry.pdf" with these pages:
      | The Skerry ferry leaves the harbour at noon every day. |
      | An adult ticket for the ferry costs nine euros.        |

  Scenario: A cited answer with no account and no language model
    When I ask "What does a ticket cost?" of "quotes"
    Then the answer says "nine euros"
    And it cites page 2 of "ferry.pdf"

  Scenario: A model that cites nothing is cited for
    Given the model will say "An adult ticket for the ferry costs nine euros."
    When I ask "What does a ticket cost?" of "ollama"
    Then it cites page 2 of "ferry.pdf"

  Scenario: A follow-up after a restart
    When I ask "When does the Skerry ferry leave?" of "quotes"
    And Footnote restarts
    And I ask "And what does a ticket for it cost?" of "quotes"
    Then the answer says "nine euros"
    And the conversation has 2 answers, each with its sources

  Scenario: A new version of a file
    When I ask "What does a ticket cost?" of "quotes"
    And I add "ferry.pdf" with these pages:
      | An adult ticket for the ferry costs eleven euros. |
    And I ask "What does a ticket cost?" of "quotes"
    Then the answer says "eleven euros"
    And the first answer still quotes "nine euros"

  Scenario: A bad file fails alone
    When I add a cut-off file "broken.pdf"
    Then "broken.pdf" has failed, with a reason
    When I ask "What does a ticket cost?" of "quotes"
    Then the answer says "nine euros"

  Scenario: A cloud provider without its key
    When I ask "What does a ticket cost?" of "groq"
    Then I am told to set "GROQ_API_KEY"
    And nothing was sent to any provider
