# Loaded at the first error, because defining classes is slow.
param([int]$Code, [string]$Message)

class EAException : Exception {
    [uint32]$returnCode
    [string]$Details
    [string]$Severity = 'Error'
    [object[]]$partialReturn

    EAException([uint32]$code, [string]$message) : base($message) { $this.returnCode = $code }
}

class PvsException : Exception {
    PvsException([Exception]$inner) : base($inner.Message, $inner) { }
}

[PvsException]::new([EAException]::new($Code, $Message))
