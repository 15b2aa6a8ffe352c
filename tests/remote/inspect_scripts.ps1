# Prints what pwsh's parser finds in each script, and what C# 5 makes of each source, as JSON.
using namespace System.Management.Automation.Language

function Read-Script([string]$Path) {
    $tokens = $errors = $null
    $tree = [Parser]::ParseFile($Path, [ref]$tokens, [ref]$errors)
    function Find([type]$Kind) { $tree.FindAll({ $args[0] -is $Kind }, $true) }
    function Expand($Tokens) { foreach ($token in $Tokens) { $token; Expand $token.NestedTokens } }
    @{
        errors    = @(foreach ($problem in $errors) { $problem.Message })
        tokens    = @(foreach ($token in Expand $tokens) { , @("$($token.Kind)", $token.Text) })
        jobs      = @(Find ([PipelineAst]) | Where-Object Background).Count
        functions = @(foreach ($node in Find ([FunctionDefinitionAst])) { $node.Name })
        variables = @(foreach ($node in Find ([VariableExpressionAst])) { $node.VariablePath.UserPath })
        types     = @(foreach ($node in @(Find ([TypeExpressionAst])) + @(Find ([TypeConstraintAst]))) {
            $node.TypeName.FullName
        })
        members   = @(foreach ($node in Find ([MemberExpressionAst])) {
            if ($node.Static) { "$($node.Expression)::$($node.Member)" }
            elseif ($node -is [InvokeMemberExpressionAst]) { "$($node.Member)" }
        })
        commands  = @(foreach ($node in Find ([CommandAst])) {
            $parameters = @(foreach ($part in $node.CommandElements) {
                if ($part -is [CommandParameterAst]) { $part.ParameterName }
            })
            if ($node.GetCommandName()) { , @($node.GetCommandName(), $parameters) }
        })
    }
}

function Build-Source([string]$Path) {
    $problems = $null
    try {
        Add-Type -TypeDefinition (Get-Content -Raw $Path) -CompilerOptions '/langversion:5' `
            -OutputAssembly "$Path.dll" -IgnoreWarnings -WarningAction Ignore -ErrorVariable problems 2>$null
    }
    catch { $problems += $_ }
    @{ errors = @(foreach ($problem in $problems) { "$problem" }) }
}

$found = @{}
foreach ($path in $args) { $found[$path] = if ($path -like '*.cs') { Build-Source $path } else { Read-Script $path } }
ConvertTo-Json $found -Depth 6 -Compress
