package index

import (
	"slices"
	"strings"
)

// A schema is all that is known of a database, from Codex 0.128 to 0.177.
type schema struct {
	name       string
	generation int // the number in the file's name
	migration  int // the latest that is known, or 0 if the database records none
	tables     map[string]table
}

// A table has its required columns, and may have the optional ones.
type table struct{ required, optional string }

var stateSchema = schema{name: "state", generation: 5, migration: 64, tables: map[string]table{
	"threads": {
		required: `id rollout_path created_at updated_at source model_provider cwd title sandbox_policy approval_mode
			archived archived_at cli_version first_user_message`,
		optional: `tokens_used has_user_event git_sha git_branch git_origin_url agent_nickname agent_role memory_mode model
			reasoning_effort agent_path created_at_ms updated_at_ms thread_source preview recency_at recency_at_ms
			history_mode name is_pinned thread_section_id section_position section_entered_at_ms project_id originator
			daybreak_enabled creator_user_id creator_account_id attached_thread_parent_id`,
	},
}}

var historySchema = schema{name: "thread_history", generation: 1, migration: 10, tables: map[string]table{
	"thread_history_projection_state": {required: "thread_id next_rollout_byte_offset next_rollout_ordinal"},
	"thread_turns": {
		required: `thread_id turn_id rollout_ordinal status error_json started_at completed_at duration_ms
			first_user_item_id final_agent_item_id rollout_byte_offset rollout_end_ordinal rollout_end_byte_offset`,
		optional: "root_turn_id client_turn_id",
	},
	"thread_items": {
		required: "thread_id turn_id item_id rollout_ordinal created_at_ms item_json item_type updated_at_ordinal",
		optional: "started_at_ms completed_at_ms",
	},
	"thread_realtime_items": {optional: "thread_id item_id rollout_ordinal created_at_ms item_type item_json"},
}}

var turnMetadataSchema = schema{name: "turn_metadata", generation: 1, tables: map[string]table{
	"turns": {required: "id rollout turn_id position final_agent_ordinal"},
	"facts": {required: "turn ordinal fact_index item_id payload"},
}}

// oddColumn returns a column that is unknown or missing, if there is one.
func (t table) oddColumn(columns []string) string {
	required, optional := strings.Fields(t.required), strings.Fields(t.optional)
	for _, column := range slices.Concat(required, columns) {
		if !slices.Contains(optional, column) && slices.Contains(required, column) != slices.Contains(columns, column) {
			return column
		}
	}
	return ""
}
