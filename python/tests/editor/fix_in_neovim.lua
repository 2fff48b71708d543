-- Types a mistake into an unsaved buffer, applies its fix, and prints what it saw as JSON.

local function wait_for(what, is_done)
  assert(vim.wait(120000, is_done, 20), "no " .. what)
end

vim.cmd.edit("new.yaml")
vim.api.nvim_buf_set_lines(0, 0, -1, true, {
  "steps:",
  "  - resize: {size: 8}",
  "  - normalize: {id: 𝛼 größe, mean: 0.5, std: 0.2}",
})
wait_for("diagnostic", function()
  return #vim.diagnostic.get(0) > 0
end)
local found = vim.diagnostic.get(0)[1]
local marked = vim.api.nvim_buf_get_text(0, found.lnum, found.col, found.end_lnum, found.end_col, {})

vim.api.nvim_win_set_cursor(0, { found.lnum + 1, found.col })
vim.lsp.buf.code_action({ apply = true })
wait_for("fix", function()
  return #vim.diagnostic.get(0) == 0
end)

local hints = {}
wait_for("hints", function()
  hints = vim.tbl_map(function(hint)
    return hint.inlay_hint.label
  end, vim.lsp.inlay_hint.get({ bufnr = 0 }))
  return #hints == 3
end)
table.sort(hints)

local lines = vim.api.nvim_buf_get_lines(0, 0, -1, true)
io.stdout:write(vim.json.encode({ message = found.message, marked = marked, lines = lines, hints = hints }))
